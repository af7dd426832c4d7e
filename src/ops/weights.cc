#include "ops/weights.h"

namespace tolka::ops {

void reference(const Dequantize& op) {
  for (Index row = 0; row < op.output.rows; ++row) {
    const Index output = op.first_output + row;
    for (Index col = 0; col < op.output.cols; ++col)
      op.output.row<float>(row)[col] =
          output < op.weights->outputs ? op.weights->matrix.row<float>(output)[col] : 0;
  }
}

Index WeightsSource::outputs() const {
  Index count = 0;
  for (const StoredTensor& matrix : matrices) count += matrix.shape[0];
  return count;
}

void WeightsSource::read_row(Index output, float* values) const {
  const StoredTensor* matrix = matrices.data();
  for (; output >= matrix->shape[0]; ++matrix) output -= matrix->shape[0];
  matrix->read_row(output, values);
}

std::vector<float> WeightsSource::read_bias(Index length) const {
  std::vector<float> values(length);
  Index filled = 0;
  for (const StoredTensor& bias : biases) {
    bias.read_row(0, values.data() + filled);
    filled += bias.shape.back();
  }
  return values;
}

}  // namespace tolka::ops
