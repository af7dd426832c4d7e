#include "ops/training/muon.h"

#include <numeric>

#include "ops/reference_backend.h"

namespace tolka::ops {

// The Gram matrix is that of the shorter side. It is symmetric, and so is the factor.
Tensor newton_schulz(Backend& backend, Tensor matrices, Index count,
                     const std::function<void(const Gemm&)>& multiply,
                     const std::function<void(const Tensor&, const Tensor&)>& combine) {
  const bool is_tall = matrices.rows / count > matrices.cols;
  const Index side = is_tall ? matrices.cols : matrices.rows / count;
  const Tensor gram = backend.temporary(count * side, side, matrices.dtype);
  const Tensor square = backend.temporary(count * side, side, matrices.dtype);
  Tensor next = backend.temporary(matrices.rows, matrices.cols, matrices.dtype);
  for (int step = 0; step < kNewtonSchulzSteps; ++step) {
    multiply({{matrices, is_tall}, {matrices, is_tall}, gram, {}, {}, {}});
    multiply({{gram}, {gram}, square, {}, {}, {}});
    combine(gram, square);
    multiply({{is_tall ? matrices : gram}, {is_tall ? gram : matrices, !is_tall}, next, {}, {}, {}});
    std::swap(matrices, next);
  }
  return matrices;
}

void reference(const Nesterov& op, Index first, Index last) {
  for (Index i = first; i < last; ++i)
    look_ahead(op.gradient_scale, op.gradients.as<float>()[i], op.momenta.as<float>()[i]);
}

void orthogonalize_on_host(Backend& backend, const Orthogonalize& op) {
  const auto combine = [](const Tensor& gram, const Tensor& square) {
    for (Index row = 0; row < gram.rows; ++row) {
      auto* values = gram.row<float>(row);
      const auto* squares = square.row<float>(row);
      for (Index col = 0; col < gram.cols; ++col)
        values[col] = newton_schulz_factor(row == col, values[col], squares[col]);
    }
  };
  const Index size = op.rows * op.cols;
  for (Index i = 0; i < op.count(); ++i) {
    auto* values = op.matrix(i).as<float>();
    const float factor =
        inverse_norm(static_cast<float>(std::inner_product(values, values + size, values, 0.0)));
    std::transform(values, values + size, values, [&](float value) { return value * factor; });
    const Tensor result = newton_schulz(
        backend, op.matrix(i), 1, [&](const Gemm& gemm) { backend.run(gemm); }, combine);
    std::transform(result.as<float>(), result.as<float>() + size, values,
                   [&](float value) { return value * op.scale; });
  }
}

void reference(const Orthogonalize& op) {
  ReferenceBackend backend;
  orthogonalize_on_host(backend, op);
}

}  // namespace tolka::ops
