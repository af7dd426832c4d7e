#include "core/stored_tensor.h"

namespace tolka {

void StoredTensor::read_row(Index row, float* values) const {
  const char* first = data + row * strides.front() * size_of(dtype);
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
