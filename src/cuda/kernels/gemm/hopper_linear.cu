// A whole linear layer for many rows on Hopper, with weights in 16 bits, int8 or FP8.
//
// A block stays on its multiprocessor, and takes one tile of 128 rows of weights and ROWS of inputs after
// another. The copy engine fills a ring of STAGES with slices of both. The two blocks of a cluster take the
// same inputs, and each fetches half of those for both. Weights are fetched while the kernel before still
// runs.
//
// The weights are wgmma's left factor, which may come from registers, where int8 is expanded. So a warp has a
// strip of 16 rows of weights, and lane 4 g + t has the sums of its lines g and g + 8 for the inputs' rows 2
// t and 2 t + 1 of each eight. The host's tensor map decides which rows those two lines are: an output and
// its factor with GATED, and neighbours for a float32 output.
//
// With split-K, each split leaves its own float32 part for linear_epilogue.cu.

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/bulk_copies.cuh"
#include "cuda/kernels/gemm/expand.cuh"
#include "cuda/kernels/gemm/linear_steps.cuh"

using Tiles = LinearTiles;
constexpr int kDepth = Tiles::depth(WEIGHT_TYPE);
constexpr int kWeightBytes = Tiles::weight_bytes(WEIGHT_TYPE);
constexpr int kInputBytes = ROWS * 128;
constexpr int kStripOutputs = GATED ? 8 : 16;
constexpr int kTileOutputs = Tiles::kWarps * kStripOutputs;

struct Tile {
  int row;
  int strip;  // The first.
  int split;
  int first_slice;
  int end_slice;
};

// Tiles go down a band of rows before they go across, so that those under way find both factors in L2.
template <typename Visit>
__device__ inline void for_each_tile(const HopperLinearArguments& a, const Visit& visit) {
  constexpr int kBand = 2048 / ROWS;
  const int across = (a.gemm.outputs + 2 * kTileOutputs - 1) / (2 * kTileOutputs);
  const int down = (a.gemm.rows + ROWS - 1) / ROWS;
  const int slices = (a.gemm.inputs + kDepth - 1) / kDepth;
  for (int number = blockIdx.x / 2; number < a.splits * down * across; number += gridDim.x / 2) {
    const int split = number / (down * across);
    const int pair = number % (down * across);
    const int top = pair / (kBand * across) * kBand;
    const int height = min(kBand, down - top);
    const int place = pair - top * across;
    visit(Tile{(top + place % height) * ROWS,
               (place / height * 2 + static_cast<int>(blockIdx.x % 2)) * Tiles::kWarps, split,
               slices * split / a.splits, slices * (split + 1) / a.splits});
  }
}

// A thread's place in the ring.
struct Stage {
  unsigned base;
  int index = 0;
  int parity = 0;

  __device__ unsigned weights() const { return base + index * (kWeightBytes + kInputBytes); }
  __device__ unsigned inputs() const { return weights() + kWeightBytes; }
  __device__ Barrier filled() const { return {end() + 16 * index}; }
  __device__ Barrier emptied() const { return {end() + 16 * index + 8}; }
  __device__ unsigned end() const { return base + STAGES * (kWeightBytes + kInputBytes); }

  __device__ Stage next() const {
    return index + 1 < STAGES ? Stage{base, index + 1, parity} : Stage{base, 0, parity ^ 1};
  }
  // For a whole warp, in both blocks.
  __device__ void release() const {
    if (threadIdx.x % kWarp < 2) emptied().arrive(threadIdx.x % kWarp);
  }
};

// For one thread. load(tile, first input, stage) brings `bytes`, with what the other block sends.
template <typename Load>
__device__ inline void fetch(const HopperLinearArguments& a, Stage stage, int bytes, const Load& load) {
  for_each_tile(a, [&](const Tile& tile) {
    for (int slice = tile.first_slice; slice < tile.end_slice; ++slice, stage = stage.next()) {
      stage.emptied().wait(stage.parity ^ 1);
      stage.filled().announce(bytes);
      load(tile, slice * kDepth, stage);
    }
  });
  // The other block signals this one's barriers to the last, so they have to stay.
  for (int i = 0; i < STAGES; ++i, stage = stage.next()) stage.emptied().wait(stage.parity ^ 1);
}

#if WEIGHT_TYPE == 4

// A lane's part of a slice. Its lines have 64 bytes, and are swizzled in pairs.
__device__ inline void read(const Stage& stage, unsigned (&left)[4][4]) {
  const int line = threadIdx.x / kWarp * 16 + threadIdx.x % kWarp / 4;
  const int t = threadIdx.x % 4;
  stage.filled().wait(stage.parity);
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const unsigned offset = (line + i % 2 * 8) * 64 + (i / 4 ^ line / 2 % 4) * 16 + i / 2 % 2 * 8 + t / 2 * 4;
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(left[i / 4][i % 4]) : "r"(stage.weights() + offset));
  }
}

__device__ inline void expand(unsigned (&left)[4][4]) {
#pragma unroll
  for (int i = 0; i < 16; ++i) left[i / 4][i % 4] = expand_pair(left[i / 4][i % 4], threadIdx.x % 2 * 2);
}

// Each slice is expanded while the one before is multiplied. The assembler allows no deeper overlap.
__device__ inline void multiply(Sums& sums, Stage& stage, int slices) {
  unsigned left[2][4][4];
  read(stage, left[0]);
  expand(left[0]);
  while (slices > 0) {
#pragma unroll
    for (int turn = 0; turn < 2; ++turn) {
      read(--slices > 0 ? stage.next() : stage, left[1 - turn]);
      start_steps(sums, left[turn], stage.inputs());
      expand(left[1 - turn]);
      finish_steps(sums);
      stage.release();
      stage = stage.next();
      if (slices == 0) break;
    }
  }
}

#else

__device__ inline void multiply(Sums& sums, Stage& stage, int slices) {
  const unsigned half = warp_index() / 4 * (kWeightBytes / 2);
  Stage last = stage;
  for (int slice = 0; slice < slices; ++slice, stage = stage.next()) {
    stage.filled().wait(stage.parity);
    start_steps(sums, stage.weights() + half, stage.inputs());
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (slice > 0) last.release();
    last = stage;
  }
  finish_steps(sums);
  last.release();
}

#endif

// What turns a lane's sums into outputs. It is read while they are under way.
class Epilogue {
 public:
  __device__ Epilogue(const HopperLinearArguments& a, const Tile& tile) : a_(a), tile_(tile) {
    const GemmArguments& gemm = a.gemm;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = GATED ? min(column(), gemm.outputs - 1) + i * gemm.outputs
                            : min(column() + i * (OUTPUT_TYPE == kFloat32 ? 1 : 8), gemm.outputs - 1);
      biases_[i] = gemm.bias != nullptr ? gemm.bias[row] : 0;
      scales_[i] = is_scaled(WEIGHT_TYPE) ? kExpansionScale * gemm.scales[row] : 1;
    }
#pragma unroll
    for (int i = 0; WEIGHT_TYPE == kFloat8 && i < ROWS / kWarp; ++i)
      input_scales_[i] = a.input_scales[min(tile.row + i * kWarp + threadIdx.x % kWarp, gemm.rows - 1)];
  }

  __device__ void scale_and_add_bias(Sums& sums) const {
#pragma unroll
    for (int i = 0; i < ROWS / 4; ++i) {
      const int row = i / 2 * 8 + i % 2;
      const float scale = WEIGHT_TYPE == kFloat8 ? __shfl_sync(kAllLanes, input_scales_[row / kWarp],
                                                               row % kWarp + threadIdx.x % 4 * 2)
                                                 : 1;
#pragma unroll
      for (int line = 0; line < 2; ++line) {
        float& sum = sums[i / 2 * 4 + 2 * line + i % 2];
        sum = sum * scale * scales_[line] + biases_[line];
      }
    }
  }

  // No other thread adds to these values, so the order is fixed, and this way of adding does not wait.
  template <bool kAdds>
  __device__ void store_floats(const Sums& sums) const {
    const GemmArguments& gemm = a_.gemm;
    const int first = tile_.row + threadIdx.x % 4 * 2;
    const int count = column() < gemm.outputs ? gemm.rows - first : 0;
    float* target = row_of<float>(gemm.output, tile_.split * gemm.rows + first) + column();
#pragma unroll
    for (int i = 0; i < ROWS / 4; ++i) {
      if (i / 2 * 8 + i % 2 >= count) break;
      const Pack<float, 2> values{{sums[i / 2 * 4 + i % 2], sums[i / 2 * 4 + 2 + i % 2]}};
      if (kAdds) {
        asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(target), "f"(values.at[0]),
                     "f"(values.at[1]));
      } else {
        store_pack(values, target);
      }
      target += (i % 2 == 0 ? 1 : 7) * gemm.output.stride;
    }
    __syncwarp();
  }

  // A group of warps transposes its outputs into two boxes by turns, from which the copy engine takes them.
  __device__ void store_halves(const Sums& sums, unsigned boxes, int& turn) const {
    constexpr int kLineBytes = 4 * kStripOutputs * 2;
    constexpr int kBlocks = GATED ? 4 : 2;  // That one stmatrix takes.
    const int warp = warp_index();
    const int lane = threadIdx.x % kWarp;
    const int line = GATED ? lane : lane / 16 * 8 + lane % 8;
    const int chunk = GATED ? warp % 4 ^ line / 2 % 4 : (warp % 4 * 2 + lane / 8 % 2) ^ line % 8;
#pragma unroll
    for (int top = 0; top < ROWS; top += Tiles::kBoxRows, turn ^= 1) {
      const unsigned box = boxes + (warp / 4 * 2 + turn) * Tiles::kBoxRows * kLineBytes;
#pragma unroll
      for (int row = 0; row < Tiles::kBoxRows; row += 8 * kBlocks) {
        unsigned pairs[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int first = (top + row) / 2 + i * (GATED ? 4 : 2);
          const auto value = [&](int j) {
            return activated<ACTIVATION>(sums[j]) * (GATED ? sums[j | 2] : 1);
          };
          pairs[i] = pack_pair(value(first), value(first + 1));
        }
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         box + (row + line) * kLineBytes + chunk * 16),
                     "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]));
      }
      finish_stores<0>();  // The other box is then free.
      asm volatile("fence.proxy.async.shared::cta; bar.sync %0, 128;" ::"r"(1 + warp / 4) : "memory");
      if (warp % 4 == 0) store_box(a_.output, tile_.row + top, (tile_.strip + warp) * kStripOutputs, box);
    }
  }

 private:
  // The output of the lane's first line.
  __device__ int column() const {
    return (tile_.strip + threadIdx.x / kWarp) * kStripOutputs +
           threadIdx.x % kWarp / 4 * (OUTPUT_TYPE == kFloat32 ? 2 : 1);
  }

  const HopperLinearArguments& a_;
  const Tile& tile_;
  float biases_[2];
  float scales_[2];
  float input_scales_[ROWS / kWarp];
};

extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(Tiles::kThreads, 1)
    hopper_linear(const __grid_constant__ HopperLinearArguments a) {
  extern __shared__ char memory[];
  Stage stage{(shared_address(memory) + 1023) & ~1023U};
  if (threadIdx.x < STAGES) {
    const Stage own{stage.base, static_cast<int>(threadIdx.x)};
    own.filled().start(2);
    own.emptied().start(2 * Tiles::kWarps);
  }
  share_barriers();
  if (threadIdx.x >= Tiles::kWarps * kWarp) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == Tiles::kWarps * kWarp) {
      fetch(a, stage, kWeightBytes, [&](const Tile& tile, int first, const Stage& own) {
        load_strips(a.weights, tile.strip, first, own.weights(), own.filled());
      });
    } else if (threadIdx.x == (Tiles::kWarps + 1) * kWarp) {
      await_inputs();
      const int top = blockIdx.x % 2 * (ROWS / 2);
      fetch(a, stage, kInputBytes, [&](const Tile& tile, int first, const Stage& own) {
        load_box_for_both(a.input, tile.row + top, first, own.inputs() + top * 128, own.filled());
      });
    }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    await_inputs();
    int turn = 0;
    for_each_tile(a, [&](const Tile& tile) {
      const Epilogue epilogue(a, tile);
      Sums sums = {};
      multiply(sums, stage, tile.end_slice - tile.first_slice);
      epilogue.scale_and_add_bias(sums);
      if (OUTPUT_TYPE != kFloat32) return epilogue.store_halves(sums, stage.end() + 1024, turn);
      a.adds ? epilogue.store_floats<true>(sums) : epilogue.store_floats<false>(sums);
    });
    finish_stores<0>();
  }
}
