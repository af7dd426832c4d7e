// A thread for each element, and a layer of blocks for each row. With a gradient, it is the backward pass.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void soft_cap(SoftCapArguments a) {
  await_inputs();
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= a.cols) return;
  for (int row = blockIdx.y; row < a.rows; row += gridDim.y) {
    Element<TYPE>& value = row_of<Element<TYPE>>(a.values, row)[column];
    if (a.gradient.data == nullptr) {
      narrow(soft_capped(widen(value), a.cap), value);
      continue;
    }
    const float share = widen(value) / a.cap;
    Element<TYPE>& gradient = row_of<Element<TYPE>>(a.gradient, row)[column];
    narrow(widen(gradient) * (1 - share * share), gradient);
  }
}
