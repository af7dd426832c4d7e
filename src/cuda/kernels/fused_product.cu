// A large product on Hopper, with what comes just before or after it in training; see ops::FusedProduct.
//
// A block stays on its multiprocessor, and takes one tile of 128 x 256 outputs after another. One thread has
// the copy engine fill a ring of stages with slices of both factors; the two blocks of a cluster take tiles
// of the same columns, and each fetches half of the right factor for both. Two groups of four warps multiply,
// 64 rows each. A warp's 16 rows leave through its own part of shared memory, while the next tile is under
// way.

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/bulk_copies.cuh"

using T = Element<TYPE>;
using Tiles = FusedTiles;
constexpr int kPanels = Tiles::kColumns / kBoxColumns;
constexpr int kBoxBytes = Tiles::kBoxRows * 2 * kBoxColumns;
constexpr int kPanelBytes = Tiles::kWarpRows * 2 * kBoxColumns;

struct Shared {
  unsigned base;

  __device__ unsigned left(int stage) const { return base + stage * Tiles::kStageBytes; }
  __device__ unsigned right(int stage) const { return left(stage) + 2 * kBoxBytes; }
  __device__ unsigned outputs(int warp) const { return left(Tiles::kStages) + warp * kPanels * kPanelBytes; }
  __device__ unsigned bias(int warp) const { return outputs(Tiles::kWarps) + warp * 4 * Tiles::kColumns; }
  __device__ Barrier filled(int stage) const { return {bias(Tiles::kWarps) + 8 * stage}; }
  __device__ Barrier emptied(int stage) const { return filled(Tiles::kStages + stage); }
  __device__ Barrier slopes_came(int warp) const { return emptied(Tiles::kStages + warp); }
};

struct Turn {
  int stage = 0;
  int parity = 0;

  __device__ void advance() {
    if (++stage < Tiles::kStages) return;
    stage = 0;
    parity ^= 1;
  }
};

__device__ inline int count_across(const FusedProductArguments& a) {
  return (a.outputs + Tiles::kColumns - 1) / Tiles::kColumns;
}

// Calls visit(row, column) for each of the block's tiles. They go down a band before they go across, so that
// those under way together find both factors in the second cache.
template <typename Visit>
__device__ inline void for_each_tile(const FusedProductArguments& a, const Visit& visit) {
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

__device__ inline void fetch_slices(const FusedProductArguments& a, const Shared& shared) {
  Turn turn;
  for_each_tile(a, [&](int row, int column) {
    for (int k = 0; k < a.inputs; k += kBoxColumns, turn.advance()) {
      shared.emptied(turn.stage).wait(turn.parity ^ 1);
      const Barrier filled = shared.filled(turn.stage);
      filled.announce(Tiles::kStageBytes);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        load_box(a.left, row + i * Tiles::kBoxRows, k, shared.left(turn.stage) + i * kBoxBytes, filled);
        const int box = blockIdx.x % 2 * 2 + i;
        const int first = column + box * Tiles::kBoxRows;
        load_box_for_both(a.right, TRANSPOSED ? k : first, TRANSPOSED ? first : k,
                          shared.right(turn.stage) + box * kBoxBytes, filled);
      }
    }
  });
  // The other block signals this one's barriers to the last, so they have to stay.
  for (int i = 0; i < Tiles::kStages; ++i, turn.advance()) shared.emptied(turn.stage).wait(turn.parity ^ 1);
}

// In blocks of 16 x 8, of which lane 4 g + t has columns 2 t and 2 t + 1 of rows g and g + 8.
using Sums = float[Tiles::kColumns / 2];

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

__device__ inline void start_products(Sums& sums, unsigned left, unsigned right, bool adds) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < kBoxColumns / 16; ++k) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.b32 adds, %130, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n256k16.f32." TYPE_NAME "." TYPE_NAME
        " {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
        "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
        "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
        "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
        "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, adds, 1, 1, 0, %131; }"
        : SUMS_64(0), SUMS_64(64)
        : "l"(describe_tile(left) + 2 * k), "l"(describe_tile(right) + (TRANSPOSED ? 128 : 2) * k),
          "r"(static_cast<int>(adds) + k), "n"(TRANSPOSED));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// A group's warps sum the columns of its box of the left factor, 16 each.
__device__ inline void sum_columns(const FusedProductArguments& a, unsigned box, int part, int k) {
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

// A warp's 16 rows of a tile, in shared memory.
struct Strip {
  unsigned address;
  int row;
  int column;

  // Where this lane's row of a square of 16 x 16 lies.
  __device__ unsigned square(int index) const {
    return address + swizzled<Tiles::kWarpRows>(threadIdx.x % 16, 2 * index + threadIdx.x % kWarp / 16);
  }

  // Writes each square as make(index, pairs) fills it.
  template <typename Make>
  __device__ void store(const BoxedMatrix& matrix, const Make& make) const {
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      finish_stores<kPanels - 1>();
#pragma unroll
      for (int index = 4 * panel; index < 4 * panel + 4; ++index) {
        unsigned pairs[4];
        make(index, pairs);
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(square(index)),
                     "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]));
      }
      store_box(matrix, row, column + panel * kBoxColumns, address + panel * kPanelBytes);
    }
  }

  __device__ void fetch(const BoxedMatrix& matrix, Barrier barrier) const {
    finish_stores<0>();
    if (threadIdx.x % kWarp != 0) return;
    barrier.announce(kPanels * kPanelBytes);
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel)
      load_box(matrix, row, column + panel * kBoxColumns, address + panel * kPanelBytes, barrier);
  }
};

__device__ inline void finish_forward(const FusedProductArguments& a, const Strip& strip, unsigned bias,
                                      const Sums& sums) {
  constexpr bool kActivatesAtOnce = ACTIVATION == static_cast<int>(ops::Activation::kRelu) && !KEEPS_BOTH;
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
            kActivatesAtOnce ? pack_pair(activated<ACTIVATION>(low), activated<ACTIVATION>(high))
                             : pack_pair(low, high);
      }
    }
  });
  if (!KEEPS_BOTH) return;
  // From the rounded values, as activate.cu would compute them.
  strip.store(a.other, [&](int index, unsigned(&pairs)[4]) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto value = [&](int half) {
        return saturated<TYPE>(
            activated<ACTIVATION>(saturated<TYPE>(half_of_pair(rounded[4 * index + i], half))));
      };
      pairs[i] = pack_pair(value(0), value(1));
    }
  });
}

__device__ inline void finish_backward(const FusedProductArguments& a, const Strip& strip, const Sums& sums) {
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

__device__ inline void multiply(const FusedProductArguments& a, const Shared& shared) {
  constexpr bool kUndoes = TRANSPOSED && ACTIVATION != static_cast<int>(ops::Activation::kNone);
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarp, 0);
  const int lane = threadIdx.x % kWarp;
  const int slices = (a.inputs + kBoxColumns - 1) / kBoxColumns;
  const auto release = [&](int stage) {
    if (lane < 2) shared.emptied(stage).arrive(lane);
  };
  Turn turn;
  int tile_parity = 0;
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
    int last_stage = 0;
    for (int slice = 0; slice < slices; ++slice, turn.advance()) {
      shared.filled(turn.stage).wait(turn.parity);
      const unsigned left = shared.left(turn.stage) + warp / 4 * kBoxBytes;
      start_products(sums, left, shared.right(turn.stage), slice > 0);
      asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (slice > 0) release(last_stage);
      last_stage = turn.stage;
      if (kUndoes && slice == slices / 3) strip.fetch(a.other, shared.slopes_came(warp));
      if (TRANSPOSED && slice == next_sum) {
        sum_columns(a, left, strip.row / Tiles::kBoxRows, slice * kBoxColumns);
        next_sum += count_across(a);
      }
      __syncwarp();
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
    release(last_stage);
    if (!kUndoes) return finish_forward(a, strip, shared.bias(warp), sums);
    shared.slopes_came(warp).wait(tile_parity);
    tile_parity ^= 1;
    finish_backward(a, strip, sums);
  });
  finish_stores<0>();
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(Tiles::kThreads, 1)
    fused_product(const __grid_constant__ FusedProductArguments a) {
  extern __shared__ char memory[];
  const Shared shared{(shared_address(memory) + 1023) & ~1023U};
  if (threadIdx.x < Tiles::kStages) {
    shared.filled(threadIdx.x).start(1);
    shared.emptied(threadIdx.x).start(2 * Tiles::kWarps);
  }
  if (threadIdx.x < Tiles::kWarps) shared.slopes_came(threadIdx.x).start(1);
  share_barriers();
  await_inputs();
  if (threadIdx.x >= Tiles::kWarps * kWarp) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == Tiles::kWarps * kWarp) fetch_slices(a, shared);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    multiply(a, shared);
  }
}
