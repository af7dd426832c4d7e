// A product of any shape, with bias and residual, for where cuBLASLt is absent or declines. A block of 16 x
// 16 threads computes 64 x 64 outputs, 4 x 4 to a thread, from slices of 16 inputs in shared memory.

#include "cuda/kernels/prelude.cuh"

constexpr int kTile = 64;
constexpr int kSide = 16;
constexpr int kEach = kTile / kSide;

using Slice = float[kSide][kTile + 1];

// Neighbouring threads read neighbouring elements, whichever way the matrix is stored.
template <bool kTransposed>
__device__ inline void fetch(const Rows& matrix, int first_row, int rows, int first_input, int inputs,
                             Slice& slice) {
  for (int i = threadIdx.x; i < kTile * kSide; i += kSide * kSide) {
    const int row = first_row + (kTransposed ? i % kTile : i / kSide);
    const int input = first_input + (kTransposed ? i / kTile : i % kSide);
    const auto* element =
        kTransposed ? row_of<Element<TYPE>>(matrix, input) + row : row_of<Element<TYPE>>(matrix, row) + input;
    slice[input - first_input][row - first_row] = row < rows && input < inputs ? widen(*element) : 0;
  }
}

extern "C" __global__ void __launch_bounds__(kSide* kSide) tiled_product(ProductArguments a) {
  __shared__ Slice x;
  __shared__ Slice w;
  await_inputs();
  const int first_row = blockIdx.y * kTile;
  const int first_column = blockIdx.x * kTile;
  const int down = threadIdx.x / kSide;
  const int across = threadIdx.x % kSide;
  float sums[kEach * kEach] = {};
  for (int input = 0; input < a.inputs; input += kSide) {
    fetch<INPUT_TRANSPOSED>(a.input, first_row, a.rows, input, a.inputs, x);
    fetch<WEIGHTS_TRANSPOSED>(a.weights, first_column, a.outputs, input, a.inputs, w);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kSide; ++k) {
#pragma unroll
      for (int i = 0; i < kEach * kEach; ++i)
        sums[i] += x[k][down + i / kEach * kSide] * w[k][across + i % kEach * kSide];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kEach * kEach; ++i) {
    const int row = first_row + down + i / kEach * kSide;
    const int column = first_column + across + i % kEach * kSide;
    if (row >= a.rows || column >= a.outputs) continue;
    float value = activated<ACTIVATION>(sums[i] + (a.bias != nullptr ? a.bias[column] : 0));
    if (a.residual.data != nullptr) value += row_of<float>(a.residual, row)[column];
    narrow(value, row_of<Element<OUTPUT_TYPE>>(a.output, row)[column]);
  }
}
