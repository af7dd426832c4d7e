// A block for each part.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

constexpr int kWarps = 8;

extern "C" __global__ void __launch_bounds__(kWarps* kWarp) sum_squares(SumSquaresArguments a) {
  __shared__ float warps[kWarps];
  await_inputs();
  float sum = 0;
#pragma unroll 4
  for (long long i = 4 * (blockIdx.x * blockDim.x + threadIdx.x); i < a.count;
       i += 4 * gridDim.x * blockDim.x) {
    const Pack<float, 4> values = load_pack<4>(a.values + i);
#pragma unroll
    for (const float value : values.at) sum += value * value;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = sum;
  __syncthreads();
  sum = warp_sum<kWarps>(warps[threadIdx.x % kWarps]);
  if (threadIdx.x == 0) a.parts[blockIdx.x] = sum;
}
