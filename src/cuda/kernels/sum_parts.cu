// Adds the column sums of other kernels' partial sums to their targets. A block takes 8 columns, which is one
// sector of each row, so that even narrow targets spread over many blocks. It has at least 8 warps.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kColumns = 8;
constexpr int kInFlight = 9;

extern "C" __global__ void __launch_bounds__(kWarp* kWarp) sum_parts(SumPartsArguments a) {
  __shared__ float sums[kWarp][kColumns + 1];
  await_inputs();
  float* target = blockIdx.y == 0 ? a.targets[0] : blockIdx.y == 1 ? a.targets[1] : a.targets[2];
  if (target == nullptr) return;
  const int lane = threadIdx.x % kWarp;
  const int warp = threadIdx.x / kWarp;
  const int first = blockIdx.x * kColumns;
  const bool writes = lane == 0 && warp < kColumns && first + warp < a.cols;
  const float earlier = writes ? target[first + warp] : 0;
  const int column = first + lane % kColumns;
  float sum = 0;
  for (int top = threadIdx.x / kColumns; top < a.count; top += kInFlight * blockDim.x / kColumns) {
    float parts[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int row = top + i * blockDim.x / kColumns;
      parts[i] =
          row < a.count && column < a.cols ? row_of<float>(a.parts, row)[blockIdx.y * a.cols + column] : 0;
    }
#pragma unroll
    for (const float part : parts) sum += part;
  }
#pragma unroll
  for (int step = kColumns; step < kWarp; step *= 2) sum += __shfl_xor_sync(kAllLanes, sum, step);
  if (lane < kColumns) sums[warp][lane] = sum;
  __syncthreads();
  if (warp >= kColumns) return;
  sum = warp_sum(lane < blockDim.x / kWarp ? sums[lane][warp] : 0);
  if (writes) target[first + warp] = earlier + sum;
}
