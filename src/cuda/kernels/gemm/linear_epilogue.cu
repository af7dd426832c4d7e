// The epilogue of a linear layer whose GEMM has left only sums, perhaps in several parts (split-K). They are
// added in a fixed order. A thread for each PACK outputs.

#include "cuda/kernels/activations.cuh"

using Floats = Pack<float, PACK>;

__device__ inline Floats load_or(const float* source, int column, float otherwise) {
  Floats values;
#pragma unroll
  for (float& value : values.at) value = otherwise;
  return source != nullptr ? load_pack<PACK>(source + column) : values;
}

extern "C" __global__ void linear_epilogue(LinearEpilogueArguments e) {
  constexpr int kSides = GATED ? 2 : 1;
  const GemmArguments& a = e.gemm;
  const int row = blockIdx.x;
  const int column = (blockIdx.y * blockDim.x + threadIdx.x) * PACK;
  if (column >= a.outputs) return await_inputs();
  Floats scales[kSides];
  Floats values[kSides];
#pragma unroll
  for (int side = 0; side < kSides; ++side) {
    scales[side] = load_or(a.scales, side * a.outputs + column, 1);
    values[side] = load_or(a.bias, side * a.outputs + column, 0);
  }
  await_inputs();
  const float input_scale = e.input_scales != nullptr ? e.input_scales[row] : 1;
  Floats result = load_or(a.residual.data != nullptr ? row_of<float>(a.residual, row) : nullptr, column, 0);
#pragma unroll
  for (int side = 0; side < kSides; ++side) {
    Pack<Element<PART_TYPE>, PACK> parts[kMaxSplits] = {};
#pragma unroll
    for (int part = 0; part < kMaxSplits; ++part) {
      const auto* sums = row_of<Element<PART_TYPE>>(e.parts, part * a.rows + row);
      if (part < e.splits) parts[part] = load_pack<PACK>(sums + side * a.outputs + column);
    }
#pragma unroll
    for (int i = 0; i < PACK; ++i) {
      float sum = 0;
#pragma unroll
      for (const auto& part : parts) sum += widen(part.at[i]);
      values[side].at[i] += sum * input_scale * scales[side].at[i];
    }
  }
#pragma unroll
  for (int i = 0; i < PACK; ++i)
    result.at[i] += activated<ACTIVATION>(values[0].at[i]) * (GATED ? values[kSides - 1].at[i] : 1);
  store_pack(convert<Element<OUTPUT_TYPE>>(result), row_of<Element<OUTPUT_TYPE>>(a.output, row) + column);
}
