// A warp for each row. The input is the branch, and the output is the residual stream.

#include "cuda/kernels/row_norm.cuh"

extern "C" __global__ void add_normalized(NormalizeArguments a) {
  await_inputs();
  const int index = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (index >= a.rows) return;
  WarpRow<WIDTH> row(row_of<Element<TYPE>>(a.input, index));
  row.normalize(a.norm);
  row.add(WarpRow<WIDTH>::load(row_of<float>(a.output, index)), [](int) { return 1.0F; });
  row.store(row_of<float>(a.output, index));
}
