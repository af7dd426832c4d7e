#include "ops/training/add_dropout_norm.h"

#include <algorithm>

#include "ops/reference_backend.h"

namespace tolka::ops {
namespace {

double value_or_zero(const Tensor& tensor, Index row, Index col) {
  return tensor ? tensor.row<float>(row)[col] : 0;
}

// Turns the gradient of a normalised row into that of the row, and adds to those of the parameters.
void norm_backward(const AddDropoutNormBackward& op, Index row, std::vector<double>& gradient,
                   std::vector<double>& gains, std::vector<double>& biases) {
  const Index width = op.sum.cols;
  const auto* moments = op.moments.row<float>(row);
  std::vector<double> standard(width);
  double mean = 0;
  double projection = 0;
  for (Index i = 0; i < width; ++i) {
    standard[i] = (static_cast<double>(op.sum.row<float>(row)[i]) - moments[0]) * moments[1];
    gradient[i] *= op.norm->scale;
    gains[i] += gradient[i] * standard[i];
    biases[i] += gradient[i];
    gradient[i] *= op.norm->gain.as<float>()[i];
    if (op.norm->kind == NormKind::kLayer) mean += gradient[i] / static_cast<double>(width);
    projection += gradient[i] * standard[i] / static_cast<double>(width);
  }
  for (Index i = 0; i < width; ++i)
    gradient[i] = (gradient[i] - mean - standard[i] * projection) * moments[1];
}

}  // namespace

void reference(const AddDropoutNorm& op) {
  for (Index row = 0; row < op.stream.rows; ++row) {
    const std::vector<double> stream = reference_row(op.stream, row, op.stream_norm);
    for (Index i = 0; op.branch && i < op.stream.cols; ++i) {
      op.sum.row<float>(row)[i] =
          static_cast<float>(stream[i]) + op.branch.row<float>(row)[i] * op.dropout.factor_at(row, i);
    }
    const std::vector<double> y = reference_row(op.sum, row, op.norm);
    std::copy(y.begin(), y.end(), op.output.row<float>(row));
    if (op.norm == nullptr) continue;
    const auto moments = reference_moments(op.sum, row, *op.norm);
    std::copy(moments.begin(), moments.end(), op.moments.row<float>(row));
  }
}

void reference(const AddDropoutNormBackward& op) {
  const Index width = op.sum.cols;
  std::vector<double> gradient(width);
  std::vector<double> gains(width);
  std::vector<double> biases(width);
  std::vector<double> branch_biases(width);
  for (Index row = 0; row < op.sum.rows; ++row) {
    for (Index i = 0; i < width; ++i) {
      gradient[i] = op.output_gradient.row<float>(row)[i] + value_or_zero(op.wide_output_gradient, row, i);
    }
    if (op.norm != nullptr) norm_backward(op, row, gradient, gains, biases);
    for (Index i = 0; i < width; ++i) {
      const auto total = static_cast<float>(gradient[i] + value_or_zero(op.sum_gradient, row, i));
      op.stream_gradient.row<float>(row)[i] = total;
      if (op.branch_gradient) {
        branch_biases[i] += op.branch_gradient.row<float>(row)[i] = total * op.dropout.factor_at(row, i);
      }
    }
  }
  add_to(op.gain_gradient, gains);
  add_to(op.bias_gradient, biases);
  add_to(op.branch_bias_gradient, branch_biases);
}

}  // namespace tolka::ops
