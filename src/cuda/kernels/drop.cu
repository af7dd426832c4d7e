// A block for each row.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

extern "C" __global__ void drop(DropArguments a) {
  await_inputs();
  const unsigned stream = a.dropout.stream(blockIdx.x);
  for (int i = threadIdx.x; i < a.cols; i += blockDim.x)
    row_of<float>(a.values, blockIdx.x)[i] *= a.dropout.factor_at(stream, i);
}
