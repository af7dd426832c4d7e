// It runs twice, with a grid of kRoundingBlocks. First each block, of just one warp, finds the largest
// magnitude of its share. Then, with ROUNDS, each warp finds the largest of those, and rounds its share.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

extern "C" __global__ void round_weights(RoundWeightsArguments a) {
  await_inputs();
  const long long first = blockIdx.x * blockDim.x + threadIdx.x;
  const long long stride = gridDim.x * blockDim.x;
  float largest = 0;
#if ROUNDS
  for (int i = threadIdx.x % kWarp; i < kRoundingBlocks; i += kWarp) largest = fmaxf(largest, a.tops[i]);
  largest = warp_max(largest);
  for (long long i = first; i < a.count; i += stride) {
    ops::round_weight(largest, a.levels, a.weights[i], a.errors[i]);
    if (a.narrow_weights != nullptr) narrow(a.weights[i], static_cast<Element<TYPE>*>(a.narrow_weights)[i]);
  }
#else
#pragma unroll 8
  for (long long i = first; i < a.count; i += stride)
    largest = fmaxf(largest, fabsf(a.weights[i] + a.errors[i]));
  largest = warp_max(largest);
  if (threadIdx.x == 0) a.tops[blockIdx.x] = largest;
#endif
}
