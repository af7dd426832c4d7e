// A block for each triple.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void join_vectors(JoinVectorsArguments a) {
  await_inputs();
  const ops::Triple triple = a.triples[blockIdx.x];
  for (int column = threadIdx.x; column < a.width; column += blockDim.x) {
    const float translation = row_of<float>(a.vectors, triple.translation)[column];
    const float source = row_of<float>(a.vectors, triple.source)[column];
    const float other = a.parts == 6 ? row_of<float>(a.vectors, triple.reference)[column] : source;
    const float features[6] = {translation,          other,
                               translation * other,  fabsf(translation - other),
                               translation * source, fabsf(translation - source)};
#pragma unroll
    for (int part = 0; part < 6; ++part) {
      if (part < a.parts)
        narrow(features[part], row_of<Element<TYPE>>(a.output, blockIdx.x)[part * a.width + column]);
    }
  }
}
