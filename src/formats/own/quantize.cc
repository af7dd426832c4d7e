#include "formats/own/quantize.h"

#include <algorithm>
#include <cmath>

#include "core/block_rounding.h"
#include "core/error.h"
#include "core/thread_pool.h"

namespace tolka::formats::own {
namespace {

// Returns the row's largest magnitude.
float read_with_peak(const std::string& name, const StoredTensor& matrix, Index row,
                     std::vector<float>& values) {
  matrix.read_row(row, values.data());
  float peak = 0;
  for (const float value : values) {
    if (!std::isfinite(value)) fail("the weights are damaged: row {} of {} holds {}", row, name, value);
    peak = std::max(peak, std::fabs(value));
  }
  return peak;
}

}  // namespace

StoredTensor as_int8(const std::string& name, const StoredTensor& matrix) {
  if (matrix.dtype == DType::kInt8) return matrix;
  constexpr float kLargest = 127;
  const Index rows = matrix.shape[0];
  const Index cols = matrix.shape[1];
  const auto integers = std::make_shared<std::vector<int8_t>>(rows * cols);
  const auto scales = std::make_shared<std::vector<float>>(rows);
  std::vector<float> values(cols);
  for (Index row = 0; row < rows; ++row) {
    const float scale = read_with_peak(name, matrix, row, values) / kLargest;
    if (!std::isnormal(scale)) continue;
    (*scales)[row] = scale;
    for (Index i = 0; i < cols; ++i)
      (*integers)[row * cols + i] = static_cast<int8_t>(std::lrint(values[i] / scale));
  }
  if (matrix.file) matrix.file->release_pages();
  return {DType::kInt8, matrix.shape, {cols, 1}, reinterpret_cast<const char*>(integers->data()),
          nullptr,      integers,     scales};
}

StoredTensor as_blocks(const std::string& name, const StoredTensor& matrix, BlockType type) {
  const BlockFormat& format = block_format(type);
  if (matrix.blocks == &format) return matrix;
  const Index cols = matrix.shape[1];
  if (cols % format.weights != 0) return as_int8(name, matrix);
  const auto bytes = std::make_shared<std::string>(format.bytes_of(matrix.shape[0] * cols), '\0');
  std::vector<float> checked(cols);
  for (Index row = 0; row < matrix.shape[0]; ++row) read_with_peak(name, matrix, row, checked);
  ThreadPool(usable_cores()).run(matrix.shape[0], 64, [&](Index first, Index last, int /*thread*/) {
    std::vector<float> values(cols);
    for (Index row = first; row < last; ++row) {
      matrix.read_row(row, values.data());
      encode_row(type, values.data(), cols, &(*bytes)[format.bytes_of(row * cols)]);
    }
  });
  if (matrix.file) matrix.file->release_pages();
  return StoredTensor::in_blocks(format, matrix.shape, bytes->data(), bytes);
}

}  // namespace tolka::formats::own
