// Adds the column sums of other kernels' partial sums to their targets. A block takes 8 columns, which is one
// sector of each row, so that even narrow targets spread over many blocks.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kColumns = 8;
constexpr int kThreads = 256;

extern "C" __global__ void __launch_bounds__(kThreads) sum_parts(SumPartsArguments a) {
  __shared__ float sums[kThreads];
  await_inputs();
  float* target = blockIdx.y == 0 ? a.targets[0] : blockIdx.y == 1 ? a.targets[1] : a.targets[2];
  if (target == nullptr) return;
  const int column = blockIdx.x * kColumns + threadIdx.x % kColumns;
  float sum = 0;
  if (column < a.cols) {
#pragma unroll 8
    for (int row = threadIdx.x / kColumns; row < a.count; row += kThreads / kColumns) {
      sum += row_of<float>(a.parts, row)[blockIdx.y * a.cols + column];
    }
  }
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= kColumns || column >= a.cols) return;
#pragma unroll
  for (int i = kColumns; i < kThreads; i += kColumns) sum += sums[i + threadIdx.x];
  target[column] += sum;
}
