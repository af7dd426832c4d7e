#include "ops/norm.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "ops/training/tape.h"

namespace tolka::ops {

void check_norm(const char* op, const Tensor& input, const Norm* norm) {
  if (norm == nullptr) return;
  require(input.dtype == DType::kFloat32, "{}: a norm takes float32, not {}", op, name_of(input.dtype));
  require(norm->gain.rows == input.cols, "{}: the norm has {} gains, but the input has {} columns", op,
          norm->gain.rows, input.cols);
}

Tensor normalize(Backend& backend, const Tensor& input, const Norm& norm, std::optional<DType> type) {
  check_norm("normalize", input, &norm);
  const Normalize op{
      input, &norm,
      backend.temporary(input.rows, input.cols, type.value_or(backend.traits().activation_type))};
  submit(backend, op);
  return op.output;
}

Tensor normalize_stream(Backend& backend, const Tensor& stream, const Norm& norm) {
  const Normalize op{stream, &norm, backend.temporary(stream.rows, stream.cols, DType::kFloat32), true};
  submit(backend, op);
  return op.output;
}

Tensor add_normalized(Backend& backend, const Tensor& branch, const Norm& norm, const Tensor& stream) {
  const AddNormalized op{branch, &norm, stream};
  if (Tape* tape = Tape::of(backend)) return tape->run(op);
  backend.run(op);
  return stream;
}

std::array<double, 2> reference_moments(const Tensor& input, Index row, const Norm& norm) {
  const auto* x = input.row<float>(row);
  const auto width = static_cast<double>(input.cols);
  const double mean = norm.kind == NormKind::kLayer ? std::accumulate(x, x + input.cols, 0.0) / width : 0;
  double variance = 0;
  for (Index i = 0; i < input.cols; ++i) variance += (x[i] - mean) * (x[i] - mean) / width;
  return {mean, 1 / std::sqrt(variance + norm.epsilon)};
}

std::vector<double> reference_row(const Tensor& input, Index row, const Norm* norm) {
  std::vector<double> x(input.row<float>(row), input.row<float>(row) + input.cols);
  if (norm == nullptr) return x;
  const auto [mean, inverse_deviation] = reference_moments(input, row, *norm);
  for (Index i = 0; i < input.cols; ++i) {
    const double standard = (x[i] - mean) * inverse_deviation;
    x[i] =
        (standard * norm->gain.as<float>()[i] + (norm->bias ? norm->bias.as<float>()[i] : 0)) * norm->scale;
  }
  return x;
}

void reference(const Normalize& op) {
  for (Index row = 0; row < op.input.rows; ++row) {
    const std::vector<double> y = reference_row(op.input, row, op.norm);
    std::copy(y.begin(), y.end(), op.output.row<float>(row));
  }
}

void reference(const AddNormalized& op) {
  for (Index row = 0; row < op.branch.rows; ++row) {
    const std::vector<double> y = reference_row(op.branch, row, op.norm);
    auto* x = op.stream.row<float>(row);
    std::transform(y.begin(), y.end(), x, x, std::plus<>());
  }
}

}  // namespace tolka::ops
