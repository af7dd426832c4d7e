// Adds the column sums of other kernels' partial sums to their targets. A block takes a warp's width of the
// columns of one target.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kInFlight = 11;

extern "C" __global__ void __launch_bounds__(kWarp* kWarp, 2) sum_parts(SumPartsArguments a) {
  __shared__ float sums[kWarp][kWarp + 1];
  await_inputs();
  int index = 0;
  int first = blockIdx.x * kWarp;
  for (; first >= a.sums[index].cols; ++index) first -= (a.sums[index].cols + kWarp - 1) / kWarp * kWarp;
  const PartialSums own = a.sums[index];
  const int lane = threadIdx.x % kWarp;
  const int warp = threadIdx.x / kWarp;
  float sum = 0;
  for (int top = warp; top < own.count && first + lane < own.cols; top += kInFlight * kWarp) {
    float parts[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i)
      parts[i] = top + i * kWarp < own.count ? row_of<float>(own.parts, top + i * kWarp)[first + lane] : 0;
#pragma unroll
    for (const float part : parts) sum += part;
  }
  sums[warp][lane] = sum;
  __syncthreads();
  sum = warp_sum(sums[lane][warp]);
  if (lane == 0 && first + warp < own.cols) own.target[first + warp] += sum;
}
