// It runs twice: for the largest magnitude of each block's tiles, and then, with ROUNDS, with a block for
// each tile. A thread holds 8 x 8 values, so it writes whole sectors of the transpose with no shared memory.

#include "cuda/kernels/tensor_cores.cuh"
#include "cuda/kernels/training_arguments.h"

using Arguments = RoundToFloat8Arguments;
constexpr int kWarps = Arguments::kThreads / kWarp;

struct Square {
  int row;
  int column;
  bool inside;
  Pack<unsigned, 4> pairs[8];

  // A warp has 64 rows of 32 columns.
  __device__ Square(const Arguments& a, int tile) {
    const int across = (a.cols + Arguments::kSide - 1) / Arguments::kSide;
    const int warp = threadIdx.x / kWarp;
    row = tile / across * Arguments::kSide + warp / 4 * 64 + threadIdx.x % kWarp / 4 * 8;
    column = tile % across * Arguments::kSide + warp % 4 * 32 + threadIdx.x % 4 * 8;
    inside = row < a.rows && column < a.cols;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const auto* source =
          reinterpret_cast<const unsigned*>(row_of<Element<TYPE>>(a.input, row + i) + column);
      pairs[i] = inside ? load_pack<4>(source) : Pack<unsigned, 4>{};
    }
  }

  __device__ float at(int i, int j) const {
    return half_of_pair(pairs[i].at[j / 2], j % 2);
  }

  template <bool kTransposed>
  __device__ void store(const Rows& target, float factor) const {
    if (!inside || target.data == nullptr) return;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      Pack<unsigned short, 4> bytes;
#pragma unroll
      for (int j = 0; j < 8; j += 2) {
        bytes.at[j / 2] = kTransposed ? float8_pair(at(j, i) * factor, at(j + 1, i) * factor)
                                      : float8_pair(at(i, j) * factor, at(i, j + 1) * factor);
      }
      Float8* place = row_of<Float8>(target, (kTransposed ? column : row) + i) + (kTransposed ? row : column);
      store_pack(bytes, reinterpret_cast<unsigned short*>(place));
    }
  }
};

// The bits of magnitudes are in their order, with what is no number last, so such a value reaches the scale.
__device__ inline float larger(float a, float b) {
  return __int_as_float(max(__float_as_int(a), __float_as_int(b) & 0x7fffffff));
}

__device__ inline float largest_in_block(float own) {
  __shared__ float warps[kWarps];
#pragma unroll
  for (int step = kWarp / 2; step > 0; step /= 2) own = larger(own, __shfl_xor_sync(kAllLanes, own, step));
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = own;
  __syncthreads();
#pragma unroll
  for (const float other : warps) own = larger(own, other);
  return own;
}

extern "C" __global__ void __launch_bounds__(Arguments::kThreads, 4) round_to_float8(Arguments a) {
  await_inputs();
  float top = 0;
#if ROUNDS
  const Square square(a, block_from_end());
  for (int i = threadIdx.x; i < a.top_count; i += Arguments::kThreads) top = larger(top, a.tops[i]);
  top = largest_in_block(top);
  const float factor = top > 1e-30F ? kLargestFloat8 / top : 0;
  square.store<false>(a.output, factor);
  square.store<true>(a.transpose, factor);
  if (blockIdx.x == 0 && threadIdx.x == 0) *a.scale = top / kLargestFloat8;
#else
  const int tiles = (a.rows + Arguments::kSide - 1) / Arguments::kSide *
                    ((a.cols + Arguments::kSide - 1) / Arguments::kSide);
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Square square(a, tile);
#pragma unroll
    for (int i = 0; i < 64; ++i) top = larger(top, square.at(i / 8, i % 8));
  }
  top = largest_in_block(top);
  if (threadIdx.x == 0) a.tops[blockIdx.x] = top;
#endif
}
