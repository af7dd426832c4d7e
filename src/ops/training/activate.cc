#include "ops/training/activate.h"

#include <algorithm>
#include <cmath>

#include "ops/reference_backend.h"

namespace tolka::ops {
namespace {

const double kTanhScale = std::sqrt(2 / M_PI);
constexpr double kTanhCubic = 0.044715;

double slope(Activation activation, double x) {
  switch (activation) {
    case Activation::kNone: break;
    case Activation::kRelu: return x > 0 ? 1 : 0;
    case Activation::kGelu:
      return (1 + std::erf(x / std::sqrt(2.0))) / 2 + x * std::exp(-x * x / 2) / std::sqrt(2 * M_PI);
    case Activation::kGeluTanh: {
      const double t = std::tanh(kTanhScale * (x + kTanhCubic * x * x * x));
      return (1 + t) / 2 + x / 2 * (1 - t * t) * kTanhScale * (1 + 3 * kTanhCubic * x * x);
    }
    case Activation::kSwish: {
      const double sigmoid = 1 / (1 + std::exp(-x));
      return sigmoid * (1 + x * (1 - sigmoid));
    }
  }
  return 1;
}

}  // namespace

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::kNone: break;
    case Activation::kRelu: return std::max(x, 0.0);
    case Activation::kGelu: return x / 2 * (1 + std::erf(x / std::sqrt(2.0)));
    case Activation::kGeluTanh: return x / 2 * (1 + std::tanh(kTanhScale * (x + kTanhCubic * x * x * x)));
    case Activation::kSwish: return x / (1 + std::exp(-x));
  }
  return x;
}

void reference(const Activate& op) {
  const Index width = op.output.cols;
  for (Index row = 0; row < op.output.rows; ++row) {
    const auto* x = op.input.row<float>(row);
    for (Index i = 0; i < width; ++i) {
      op.output.row<float>(row)[i] =
          static_cast<float>(activated(op.activation, x[i]) * (op.gated ? x[width + i] : 1));
    }
  }
}

void reference(const ActivateBackward& op) {
  const Index width = op.output_gradient.cols;
  std::vector<double> sums(op.input_gradient.cols);
  for (Index row = 0; row < op.output_gradient.rows; ++row) {
    auto* result = op.input_gradient.row<float>(row);
    for (Index i = 0; i < width; ++i) {
      const double gradient = op.output_gradient.row<float>(row)[i];
      const double x = op.input ? op.input.row<float>(row)[i] : 0;
      const double factor = op.gated ? op.input.row<float>(row)[width + i] : 1;
      sums[i] += result[i] = static_cast<float>(gradient * factor * slope(op.activation, x));
      if (op.gated)
        sums[width + i] += result[width + i] = static_cast<float>(gradient * activated(op.activation, x));
    }
  }
  add_to(op.bias_gradient, sums);
}

}  // namespace tolka::ops
