// A general GEMM without tensor cores. The block's 16 x 16 threads each hold squares of 4 x 4 sums, 64
// apart. While they work through one slice, the next is on its way into their registers.

#include "cuda/kernels/gemm/gemm.cuh"

constexpr int kSide = 16;
constexpr int kThreads = kSide * kSide;
constexpr int kDepth = 16;
constexpr int kSquares = TILE / (4 * kSide);  // Each way.

using Slice = Pack<float, 4>[kDepth][TILE / 4 + 1];

template <bool kTransposed>
__device__ inline void stage(const GemmOperand<kTransposed, kDepth, 4, kThreads>& factor, Slice& slice) {
#pragma unroll
  for (int i = 0; i < kSquares; ++i) {
    const Pack<float, 4> values = convert<float>(factor.held[i]);
    const int line = factor.line(i);
    if (kTransposed) {
      slice[line][factor.index()] = values;
      continue;
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) slice[4 * factor.index() + j][line / 4].at[line % 4] = values.at[j];
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) tiled_gemm(GemmArguments a) {
  __shared__ Slice x;
  __shared__ Slice w;
  const Corner corner(a);
  const int down = threadIdx.x / kSide;
  const int across = threadIdx.x % kSide;
  GemmOperand<INPUT_TRANSPOSED, kDepth, 4, kThreads> input(a.input, corner.row, a.rows, a.inputs);
  GemmOperand<WEIGHTS_TRANSPOSED, kDepth, 4, kThreads> weights(a.weights, corner.column, a.outputs, a.inputs);
  Pack<float, 4> sums[4 * kSquares][kSquares] = {};
  await_inputs();
  input.read(0);
  weights.read(0);
  for (int start = 0; start < a.inputs; start += kDepth) {
    stage(input, x);
    stage(weights, w);
    __syncthreads();
    input.read(start + kDepth);
    weights.read(start + kDepth);
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int square = 0; square < kSquares * kSquares; ++square) {
        const Pack<float, 4> left = x[k][square / kSquares * kSide + down];
        const Pack<float, 4> right = w[k][square % kSquares * kSide + across];
#pragma unroll
        for (int i = 0; i < 16; ++i)
          sums[square / kSquares * 4 + i / 4][square % kSquares].at[i % 4] +=
              left.at[i / 4] * right.at[i % 4];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int row = 0; row < 4 * kSquares; ++row) {
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      finish(a, corner.row + 4 * (row / 4 * kSide + down) + row % 4,
             corner.column + 4 * (square * kSide + across), sums[row][square]);
    }
  }
}
