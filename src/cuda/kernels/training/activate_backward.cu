// A thread takes PACK columns of every slices-th row, and keeps their sums for the bias.

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;
constexpr int kInFlight = GATED ? 2 : 4;
constexpr bool kChanges = GATED || ACTIVATION != static_cast<int>(ops::Activation::kNone);

extern "C" __global__ void __launch_bounds__(128) activate_backward(ActivateBackwardArguments a) {
  await_inputs();
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int slice = index / (a.cols / PACK);
  const int column = index % (a.cols / PACK) * PACK;
  if (slice >= a.slices) return;
  Pack<float, PACK> sums = {};
  Pack<float, PACK> gate_sums = {};
  for (int first = slice; first < a.rows; first += kInFlight * a.slices) {
    Pack<T, PACK> gradients[kInFlight];
    Pack<T, PACK> inputs[kInFlight];
    Pack<T, PACK> factors[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int row = first + k * a.slices;
      if (row >= a.rows) continue;
      gradients[k] = load_pack<PACK>(row_of<T>(a.output_gradient, row) + column);
      if (kChanges) inputs[k] = load_pack<PACK>(row_of<T>(a.input, row) + column);
      if (GATED) factors[k] = load_pack<PACK>(row_of<T>(a.input, row) + a.cols + column);
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int row = first + k * a.slices;
      if (row >= a.rows) continue;
      Pack<float, PACK> result = convert<float>(gradients[k]);
      Pack<float, PACK> other;
#pragma unroll
      for (int i = 0; i < PACK; ++i) {
        if (GATED) {
          gate_sums.at[i] += other.at[i] = result.at[i] * activated<ACTIVATION>(widen(inputs[k].at[i]));
          result.at[i] *= widen(factors[k].at[i]);
        }
        if (kChanges) result.at[i] *= slope<ACTIVATION>(widen(inputs[k].at[i]));
        sums.at[i] += result.at[i];
      }
      if (kChanges) store_pack(convert<T>(result), row_of<T>(a.input_gradient, row) + column);
      if (GATED) store_pack(convert<T>(other), row_of<T>(a.input_gradient, row) + a.cols + column);
    }
  }
  if (a.parts.data == nullptr) return;
  store_pack(sums, row_of<float>(a.parts, slice) + column);
  if (GATED) store_pack(gate_sums, row_of<float>(a.parts, slice) + a.cols + column);
}
