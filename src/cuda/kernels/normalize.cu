// A warp for each row.

#include "cuda/kernels/row_norm.cuh"

extern "C" __global__ void normalize(NormalizeArguments a) {
  await_inputs();
  const int index = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (index >= a.rows) return;
  WarpRow<WIDTH> row(row_of<float>(a.input, index));
  row.normalize(a.norm);
  row.store(row_of<Element<TYPE>>(a.output, index));
  if (a.wide_output.data != nullptr) row.store(row_of<float>(a.wide_output, index));
}
