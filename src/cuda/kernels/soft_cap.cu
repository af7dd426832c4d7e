// A thread for each element, and a layer of blocks for each row.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void soft_cap(SoftCapArguments a) {
  await_inputs();
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= a.cols) return;
  for (int row = blockIdx.y; row < a.rows; row += gridDim.y) {
    Element<TYPE>& value = row_of<Element<TYPE>>(a.values, row)[column];
    narrow(soft_capped(widen(value), a.cap), value);
  }
}
