// The activations and gates that a GEMM's own epilogue cannot do. A thread for each PACK outputs.

#include "cuda/kernels/activations.cuh"

extern "C" __global__ void activate(ActivateArguments a) {
  using T = Element<TYPE>;
  await_inputs();
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = index / (a.cols / PACK);
  const int column = index % (a.cols / PACK) * PACK;
  if (row >= a.rows) return;
  const T* input = row_of<T>(a.input, row) + column;
  Pack<float, PACK> values = convert<float>(load_pack<PACK>(input));
  const Pack<T, PACK> factors = GATED ? load_pack<PACK>(input + a.cols) : Pack<T, PACK>{};
#pragma unroll
  for (int i = 0; i < PACK; ++i)
    values.at[i] = activated<ACTIVATION>(values.at[i]) * (GATED ? widen(factors.at[i]) : 1);
  store_pack(convert<T>(values), row_of<T>(a.output, row) + column);
}
