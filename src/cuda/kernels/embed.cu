// A block for each row.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void embed(EmbedArguments a) {
  await_inputs();
  const int id = a.tokens[blockIdx.x];
  const bool is_zero = id == ops::kZeroEmbedding;
  const auto* token = row_of<Element<TYPE>>(a.table, is_zero ? 0 : id);
  const float scale = is_zero ? 0 : is_scaled(TYPE) ? a.scale * a.table_scales[id] : a.scale;
  const float* position =
      a.position_table.data != nullptr ? row_of<float>(a.position_table, a.positions[blockIdx.x]) : nullptr;
  for (int i = threadIdx.x; i < a.cols; i += blockDim.x) {
    row_of<float>(a.output, blockIdx.x)[i] =
        widen(token[i]) * scale + (position != nullptr ? position[i] : 0);
  }
}
