// A large GEMM on Hopper, with what comes just before or after it; see ops::FusedGemm. A warp's 16 rows
// leave through its own part of shared memory, while the next tile is under way. An activation that replaces
// the output is applied there in that time, so that the tensor cores do not wait for it.

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/gemm/gemm_ring.cuh"

using T = Element<TYPE>;
constexpr int kPanels = Tiles::kColumns / kBoxColumns;
constexpr int kPanelBytes = Tiles::kWarpRows * 2 * kBoxColumns;

constexpr bool kRectifies = ACTIVATION == static_cast<int>(ops::Activation::kRelu) && !KEEPS_BOTH;
constexpr bool kActivatesLater =
    ACTIVATION != static_cast<int>(ops::Activation::kNone) && !TRANSPOSED && !KEEPS_BOTH && !kRectifies;

using Ring = GemmRing<Tiles::kStages, false, TRANSPOSED>;

// What lies behind the ring.
struct Shared {
  unsigned base;

  __device__ unsigned outputs(int warp) const { return base + warp * kPanels * kPanelBytes; }
  __device__ unsigned bias(int warp) const { return outputs(Tiles::kWarps) + warp * 4 * Tiles::kColumns; }
  __device__ Barrier slopes_came(int warp) const { return {bias(Tiles::kWarps) + 8 * warp}; }
};

__device__ inline int count_across(const FusedGemmArguments& a) {
  return (a.outputs + Tiles::kColumns - 1) / Tiles::kColumns;
}

// Calls visit(row, column) for each of the block's tiles. They go down a band before they go across, so that
// those under way together find both factors in L2.
template <typename Visit>
__device__ inline void for_each_tile(const FusedGemmArguments& a, const Visit& visit) {
  constexpr int kBand = 8;
  const int across = count_across(a);
  const int down = (a.rows + 2 * Tiles::kRows - 1) / (2 * Tiles::kRows);
  for (int pair = blockIdx.x / 2; pair < down * across; pair += gridDim.x / 2) {
    const int top = pair / (kBand * across) * kBand;
    const int height = min(kBand, down - top);
    const int place = pair - top * across;
    visit((2 * (top + place % height) + blockIdx.x % 2) * Tiles::kRows, place / height * Tiles::kColumns);
  }
}

// A group's warps sum the columns of its box of the left factor, 16 each.
__device__ inline void sum_columns(const FusedGemmArguments& a, unsigned box, int part, int k) {
  const int lane = threadIdx.x % kWarp;
  const int index = threadIdx.x / kWarp % 4 * 2 + lane / 16;
  float sums[8] = {};
#pragma unroll
  for (int line = 0; line < Tiles::kBoxRows; line += 16) {
    unsigned pairs[4];
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(box + swizzled<Tiles::kBoxRows>(line + lane % 16, index)));
#pragma unroll
    for (int i = 0; i < 8; ++i) sums[i] += half_of_pair(pairs[i / 2], i % 2);
  }
  // At each round a lane gives half of its sums away, and so is left with that of column lane % 8.
#pragma unroll
  for (int half = 4; half > 0; half /= 2) {
    const bool keeps_upper = (lane & half) != 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i >= half) continue;
      const float given = keeps_upper ? sums[i] : sums[i + half];
      sums[i] = (keeps_upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(kAllLanes, given, half);
    }
  }
  const float total = sums[0] + __shfl_xor_sync(kAllLanes, sums[0], 8);
  const int column = k + 8 * index + lane % 8;
  if (lane % 16 < 8 && column < a.inputs && part * Tiles::kBoxRows < a.rows)
    row_of<float>(a.left_sums, part)[column] = total;
}

// From the rounded values, as activate.cu would compute them.
__device__ inline unsigned activated_pair(unsigned pair) {
  return pack_pair(activated<ACTIVATION>(half_of_pair(pair, 0)),
                   activated<ACTIVATION>(half_of_pair(pair, 1)));
}

// A warp's 16 rows of a tile, in shared memory.
struct Strip {
  unsigned address;
  int row;
  int column;

  // Where this lane's row of a square of 16 x 16 lies.
  __device__ unsigned square(int index) const {
    return address + swizzled<Tiles::kWarpRows>(threadIdx.x % 16, 2 * index + threadIdx.x % kWarp / 16);
  }

  // Writes each square as make(index, pairs) fills it. With kActivatesLater, activate() sends them.
  template <typename Make>
  __device__ void store(const TensorMap& matrix, const Make& make) const {
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      finish_stores<kActivatesLater ? 0 : kPanels - 1>();
#pragma unroll
      for (int index = 4 * panel; index < 4 * panel + 4; ++index) {
        unsigned pairs[4];
        make(index, pairs);
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(square(index)),
                     "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]));
      }
      if (!kActivatesLater)
        store_box(matrix, row, column + panel * kBoxColumns, address + panel * kPanelBytes);
    }
    if (kActivatesLater) __syncwarp();
  }

  // Half a panel at each step.
  static constexpr int kActivationSteps = 2 * kPanels;
  __device__ void activate(const TensorMap& matrix, int step) const {
    const unsigned own = address + step * (kPanelBytes / 2) + threadIdx.x % kWarp * 16;
    unsigned pairs[2][4];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(pairs[i][0]), "=r"(pairs[i][1]), "=r"(pairs[i][2]), "=r"(pairs[i][3])
                   : "r"(own + i * kWarp * 16));
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
#pragma unroll
      for (unsigned& pair : pairs[i]) pair = activated_pair(pair);
      asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(own + i * kWarp * 16), "r"(pairs[i][0]),
                   "r"(pairs[i][1]), "r"(pairs[i][2]), "r"(pairs[i][3]));
    }
    if (step % 2 == 1)
      store_box(matrix, row, column + step / 2 * kBoxColumns, address + step / 2 * kPanelBytes);
  }

  __device__ void fetch(const TensorMap& matrix, Barrier barrier) const {
    finish_stores<0>();
    if (threadIdx.x % kWarp != 0) return;
    barrier.announce(kPanels * kPanelBytes);
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel)
      load_box(matrix, row, column + panel * kBoxColumns, address + panel * kPanelBytes, barrier);
  }
};

__device__ inline void finish_forward(const FusedGemmArguments& a, const Strip& strip, unsigned bias,
                                      const Sums& sums) {
  finish_copies();
  unsigned rounded[Tiles::kColumns / 4];
  strip.store(a.output, [&](int index, unsigned(&pairs)[4]) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      float offsets[2] = {};
      if (!TRANSPOSED) {
        asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                     : "=f"(offsets[0]), "=f"(offsets[1])
                     : "r"(bias + 4 * (16 * index + 4 * i + threadIdx.x % 4 * 2)));
      }
#pragma unroll
      for (int j = i; j < i + 2; ++j) {
        const float low = sums[8 * index + 2 * j] + offsets[0];
        const float high = sums[8 * index + 2 * j + 1] + offsets[1];
        pairs[j] = rounded[4 * index + j] =
            kRectifies ? pack_pair(activated<ACTIVATION>(low), activated<ACTIVATION>(high))
                       : pack_pair(low, high);
      }
    }
  });
  if (!KEEPS_BOTH) return;
  strip.store(a.other, [&](int index, unsigned(&pairs)[4]) {
#pragma unroll
    for (int i = 0; i < 4; ++i) pairs[i] = activated_pair(rounded[4 * index + i]);
  });
}

__device__ inline void finish_backward(const FusedGemmArguments& a, const Strip& strip, const Sums& sums) {
  strip.store(a.output, [&](int index, unsigned(&pairs)[4]) {
    load_matrices<false>(pairs, strip.square(index));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto value = [&](int half) {
        return sums[8 * index + 2 * i + half] * slope<ACTIVATION>(half_of_pair(pairs[i], half));
      };
      pairs[i] = pack_pair(value(0), value(1));
    }
  });
}

__device__ inline void multiply(const FusedGemmArguments& a, Ring& ring, const Shared& shared) {
  constexpr bool kIsBackward = TRANSPOSED && ACTIVATION != static_cast<int>(ops::Activation::kNone);
  const int warp = warp_index();
  const int lane = threadIdx.x % kWarp;
  const int slices = (a.inputs + kBoxColumns - 1) / kBoxColumns;
  int tile_parity = 0;
  Strip waiting{shared.outputs(warp), -1, 0};  // For its activation.
  for_each_tile(a, [&](int row, int column) {
    const Strip strip{shared.outputs(warp), row + warp * Tiles::kWarpRows, column};
#pragma unroll
    for (int i = 4 * lane; !TRANSPOSED && i < Tiles::kColumns; i += 4 * kWarp) {
      const bool inside = column + i < a.biases;
      start_copy<16>(shared.bias(warp) + 4 * i, a.bias + (inside ? column + i : 0), inside);
    }
    // The tiles of the same rows take turns at summing the left factor's slices.
    int next_sum = TRANSPOSED && a.left_sums.data != nullptr ? column / Tiles::kColumns : slices;
    Sums sums;
    ring.multiply(sums, warp, slices, [&](int slice, unsigned left) {
      if (kActivatesLater && waiting.row >= 0 && slice < Strip::kActivationSteps)
        waiting.activate(a.output, slice);
      if (kIsBackward && slice == slices / 3) strip.fetch(a.other, shared.slopes_came(warp));
      if (TRANSPOSED && slice == next_sum) {
        sum_columns(a, left, strip.row / Tiles::kBoxRows, slice * kBoxColumns);
        next_sum += count_across(a);
      }
    });
    waiting = strip;
    if (ADDS) return add_tile(sums, a.wide_output, row, column, a.rows, a.outputs);
    if (!kIsBackward) return finish_forward(a, strip, shared.bias(warp), sums);
    shared.slopes_came(warp).wait(tile_parity);
    tile_parity ^= 1;
    finish_backward(a, strip, sums);
  });
  for (int step = 0; kActivatesLater && waiting.row >= 0 && step < Strip::kActivationSteps; ++step)
    waiting.activate(a.output, step);
  finish_stores<0>();
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(Tiles::kThreads, 1)
    fused_gemm(const __grid_constant__ FusedGemmArguments a) {
  Ring ring;
  const Shared shared{ring.end()};
  if (threadIdx.x < Tiles::kWarps) shared.slopes_came(threadIdx.x).start(1);
  ring.run(
      [&] {
        for_each_tile(a, [&](int row, int column) { ring.fetch(a.left, a.right, row, column, a.inputs); });
      },
      [&] { multiply(a, ring, shared); });
}
