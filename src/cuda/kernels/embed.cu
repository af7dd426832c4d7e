// A block for each row. With BITS, the table is in groups.

#include "cuda/kernels/prelude.cuh"

#ifdef BITS
#include "cuda/kernels/gemm/groups.cuh"

__device__ inline float value_at(const Rows& table, int row, int i) {
  const Run run(row_of<char>(table, row), i / kRunInputs, i % 32 / 8);
  unsigned pair = 0;
#pragma unroll
  for (int j = 0; j < 16; ++j) {
    if (j == i % kRunInputs / 32 * 4 + i % 8 / 2) pair = run.expand(j / 4).at[j % 4];
  }
  return widen(Element<TYPE>{static_cast<unsigned short>(pair >> (i % 2 * 16))});
}
#else
__device__ inline float value_at(const Rows& table, int row, int i) {
  return widen(row_of<Element<TYPE> >(table, row)[i]);
}
#endif

extern "C" __global__ void embed(EmbedArguments a) {
  await_inputs();
  const int id = a.tokens[blockIdx.x];
  const bool is_zero = id == ops::kZeroEmbedding;
  const float scale = is_zero ? 0 : is_scaled(TYPE) ? a.scale * a.table_scales[id] : a.scale;
  const float* position =
      a.position_table.data != nullptr ? row_of<float>(a.position_table, a.positions[blockIdx.x]) : nullptr;
  for (int i = threadIdx.x; i < a.cols; i += blockDim.x) {
    row_of<float>(a.output, blockIdx.x)[i] =
        value_at(a.table, is_zero ? 0 : id, i) * scale + (position != nullptr ? position[i] : 0);
  }
}
