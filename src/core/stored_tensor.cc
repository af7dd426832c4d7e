#include "core/stored_tensor.h"

namespace tolka {

StoredTensor StoredTensor::of(std::vector<float> values, std::vector<Index> shape) {
  const auto owner = std::make_shared<const std::vector<float>>(std::move(values));
  std::vector<Index> strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return {DType::kFloat32,
          std::move(shape),
          std::move(strides),
          reinterpret_cast<const char*>(owner->data()),
          nullptr,
          owner};
}

StoredTensor StoredTensor::in_blocks(const BlockFormat& format, std::vector<Index> shape, const char* data,
                                     std::shared_ptr<const void> owner) {
  std::vector<Index> strides(shape.size());
  if (shape.size() == 2) strides[0] = format.bytes_of(shape[1]);
  return {DType::kBlocks, std::move(shape), std::move(strides), data, nullptr, std::move(owner), {}, &format};
}

void StoredTensor::read_row(Index row, float* values) const {
  const char* first = data + row * strides.front() * size_of(dtype);
  if (blocks != nullptr) return blocks->decode_row(first, shape.back(), values);
  if (dtype == DType::kInt8) {
    const auto* integers = reinterpret_cast<const int8_t*>(first);
    for (Index i = 0; i < shape.back(); ++i)
      values[i] = static_cast<float>(integers[i * strides.back()]) * scale_of(row);
    return;
  }
  if (strides.back() == 1) {
    to_float(first, dtype, shape.back(), values);
    return;
  }
  for (Index i = 0; i < shape.back(); ++i) {
    to_float(first + i * strides.back() * size_of(dtype), dtype, 1, values + i);
  }
}

std::vector<float> StoredTensor::read_all() const {
  const Index rows = shape.size() == 2 ? shape[0] : 1;
  std::vector<float> values(rows * shape.back());
  for (Index row = 0; row < rows; ++row) read_row(row, values.data() + row * shape.back());
  return values;
}

}  // namespace tolka
