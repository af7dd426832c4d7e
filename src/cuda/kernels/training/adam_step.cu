// A thread for each four parameters.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

extern "C" __global__ void adam_step(AdamStepArguments a) {
  using T = Element<TYPE>;
  using Floats = Pack<float, 4>;
  await_inputs();
  const long long i = 4 * (static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x);
  if (i >= a.count) return;
  const Floats gradients = load_pack<4>(a.gradients + i);
  Floats weights = load_pack<4>(a.weights + i);
  const bool has_moments = a.first_moments != nullptr;
  Floats firsts = has_moments ? load_pack<4>(a.first_moments + i) : Floats{};
  Floats seconds = has_moments ? load_pack<4>(a.second_moments + i) : Floats{};
  Floats average = a.average != nullptr ? load_pack<4>(a.average + i) : Floats{};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    has_moments ? a.rule.update(gradients.at[k], weights.at[k], firsts.at[k], seconds.at[k])
                : a.rule.descend(gradients.at[k], weights.at[k]);
    average.at[k] += a.rule.average_rate * (weights.at[k] - average.at[k]);
  }
  store_pack(Floats{}, a.gradients + i);
  store_pack(weights, a.weights + i);
  if (has_moments) store_pack(firsts, a.first_moments + i);
  if (has_moments) store_pack(seconds, a.second_moments + i);
  if (a.average != nullptr) store_pack(average, a.average + i);
  if (a.narrow_weights != nullptr) store_pack(convert<T>(weights), static_cast<T*>(a.narrow_weights) + i);
}
