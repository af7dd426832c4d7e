// Undoes quantize_rows. A thread for each PACK elements.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void dequantize_rows(QuantizedRowsArguments a) {
  using T = Element<TYPE>;
  await_inputs();
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = index / (a.cols / PACK);
  const int column = index % (a.cols / PACK) * PACK;
  if (row >= a.rows) return;
  Pack<float, PACK> values =
      convert<float>(load_pack<PACK>(row_of<Element<WEIGHT_TYPE>>(a.rounded, row) + column));
#pragma unroll
  for (float& value : values.at) value *= a.scales[row];
  store_pack(convert<T>(values), row_of<T>(a.values, row) + column);
}
