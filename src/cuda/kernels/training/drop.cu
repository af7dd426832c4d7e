// A block for each row.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

extern "C" __global__ void drop(DropArguments a) {
  await_inputs();
  const unsigned stream = a.dropout.stream(blockIdx.x);
  for (int i = threadIdx.x; i < a.cols; i += blockDim.x) {
    auto& value = row_of<Element<TYPE>>(a.values, blockIdx.x)[i];
    narrow(widen(value) * a.dropout.factor_at(stream, i), value);
  }
}
