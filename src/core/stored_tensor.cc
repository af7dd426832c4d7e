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

}  // namespace tolka
