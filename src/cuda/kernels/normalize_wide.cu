// A block for each row, where one is too long for a warp.

#include "cuda/kernels/block_norm.cuh"

extern "C" __global__ void __launch_bounds__(kWideNormThreads) normalize_wide(NormalizeArguments a) {
  const BlockNorm<WIDTH, kWideNormThreads, 1> norm(a.norm);
  await_inputs();
  norm.run({row_of<float>(a.input, blockIdx.x), 0}, 1, [&](int, int column, const Pack<float, 4>& values) {
    store_pack(convert<Element<TYPE>>(values), row_of<Element<TYPE>>(a.output, blockIdx.x) + column);
    if (a.wide_output.data != nullptr) store_pack(values, row_of<float>(a.wide_output, blockIdx.x) + column);
  });
}
