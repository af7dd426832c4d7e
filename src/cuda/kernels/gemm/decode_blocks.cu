// To float32. A thread for each weight.

#include "cuda/kernels/gemm/blocks.cuh"

extern "C" __global__ void decode_blocks(BlocksArguments a) {
  await_inputs();
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = index / a.cols;
  if (row >= a.rows) return;
  const StoredWeight weight(a, row, index % a.cols);
  float& value = row_of<float>(a.target, row)[index % a.cols];
  if (kBlockType == BlockType::kF8) {
    value = *reinterpret_cast<const float*>(weight.block) * widen(Float8{weight.block[4 + weight.i]});
  } else {
    const BlockScale rule = weight.scale();
    value = rule.scale * (integer_of(kBlockType, weight.block, weight.i) - rule.zero) + rule.offset;
  }
}
