#include "cpu/stored_weights.h"

#include <algorithm>

#include "core/host_memory.h"
#include "cpu/open.h"
#include "cpu/simd/kernels.h"

namespace tolka::cpu {
namespace {

Tensor copy_of(const StoredTensor& matrix) {
  const Index rows = matrix.shape[0];
  const Index cols = matrix.shape[1];
  Tensor copy = Tensor::over(allocate_host(rows * cols * size_of(matrix.dtype)), rows, cols, matrix.dtype);
  std::vector<float> values(cols);
  for (Index row = 0; row < rows; ++row) {
    matrix.read_row(row, values.data());
    from_float(values.data(), cols, copy.dtype, copy.row(row));
  }
  if (matrix.file) matrix.file->release_pages();
  return copy;
}

Tensor part_of(const StoredTensor& matrix) {
  const std::shared_ptr<const void> owner = matrix.file ? matrix.file : matrix.owner;
  const bool is_aligned = reinterpret_cast<uintptr_t>(matrix.data) % size_of(matrix.dtype) == 0;
  if (!owner || !is_aligned || matrix.strides[1] != 1) return copy_of(matrix);
  auto* data = const_cast<char*>(matrix.data);
  return {Memory(owner, data), data, matrix.dtype, matrix.shape[0], matrix.shape[1], matrix.strides[0]};
}

}  // namespace

// Without instructions for it, widening float16 would take as long as the products.
bool reads_in_place(DType stored) {
  return stored == DType::kBFloat16 || (stored == DType::kFloat16 && simd::target().converts_halves);
}

bool stays_as_stored(const ops::WeightsSource& source) {
  const DType type = source.matrices.front().dtype;
  return reads_in_place(type) && source.inputs() % kStoredStep == 0 &&
         std::all_of(source.matrices.begin(), source.matrices.end(),
                     [&](const StoredTensor& matrix) { return matrix.dtype == type; });
}

Index keep_as_stored(const ops::WeightsSource& source) {
  ops::Weights& weights = *source.target;
  weights.outputs = source.outputs();
  weights.inputs = source.inputs();
  weights.format = ops::weight_format(source.matrices.front().dtype);
  weights.parts.clear();
  Index mapped = 0;
  for (const StoredTensor& matrix : source.matrices) {
    const Tensor& part = weights.parts.emplace_back(part_of(matrix));
    if (matrix.file && part.data == matrix.data) mapped += part.rows * part.cols * size_of(part.dtype);
  }
  return mapped;
}

}  // namespace tolka::cpu
