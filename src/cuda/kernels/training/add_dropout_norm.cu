// A warp for each row.

#include "cuda/kernels/row_norm.cuh"
#include "cuda/kernels/training_arguments.h"

extern "C" __global__ void add_dropout_norm(AddDropoutNormArguments a) {
  using T = Element<TYPE>;
  await_inputs();
  const int index = block_from_end() * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (index >= a.rows) return;
  WarpRow<WIDTH> row(row_of<float>(a.stream, index));
  if (a.branch.data != nullptr) {
    const bool drops = a.dropout.keys != nullptr;
    const unsigned stream = drops ? a.dropout.stream(index) : 0;
    const auto branch = row.load(row_of<T>(a.branch, index));
    if (a.stream_norm.gain != nullptr) row.normalize(a.stream_norm);
    row.add(branch, [&](int column) { return drops ? a.dropout.factor_at(stream, column) : 1; });
    row.store(row_of<float>(a.sum, index));
  }
  if (a.norm.gain != nullptr) {
    const Pack<float, 2> moments = row.normalize(a.norm);
    if (threadIdx.x % kWarp == 0) store_pack(moments, a.moments + 2 * index);
  }
  row.store(row_of<T>(a.output, index));
}
