#include "ops/training/optimizer.h"

#include <algorithm>
#include <numeric>

namespace tolka::ops {

double euclidean_norm(Backend& backend, const Tensor& values) {
  constexpr Index kParts = 1024;
  const SumSquares op{values, backend.temporary(kParts, 1, DType::kFloat32)};
  backend.run(op);
  const std::vector<float> parts = backend.floats_of(op.parts);
  return std::sqrt(std::accumulate(parts.begin(), parts.end(), 0.0));
}

void reference(const SumSquares& op) {
  std::vector<double> sums(op.parts.rows);
  for (Index i = 0; i < op.values.rows; ++i) sums[i % op.parts.rows] += std::pow(op.values.as<float>()[i], 2);
  std::copy(sums.begin(), sums.end(), op.parts.as<float>());
}

void reference(const AdamStep& op) {
  for (Index i = 0; i < op.weights.rows; ++i) {
    float& weight = op.weights.as<float>()[i];
    if (op.first_moments) {
      op.rule.update(op.gradients.as<float>()[i], weight, op.first_moments.as<float>()[i],
                     op.second_moments.as<float>()[i]);
    } else {
      op.rule.descend(op.gradients.as<float>()[i], weight);
    }
    op.gradients.as<float>()[i] = 0;
    if (op.average) op.average.as<float>()[i] += op.rule.average_rate * (weight - op.average.as<float>()[i]);
    if (op.narrow_weights) op.narrow_weights.as<float>()[i] = weight;
  }
}

void reference(const RoundWeights& op) {
  auto* weights = op.weights.as<float>();
  auto* errors = op.errors.as<float>();
  float largest = 0;
  for (Index i = 0; i < op.weights.rows; ++i) largest = std::max(largest, std::fabs(weights[i] + errors[i]));
  for (Index i = 0; i < op.weights.rows; ++i) round_weight(largest, op.levels, weights[i], errors[i]);
  if (op.narrow_weights) std::copy_n(weights, op.weights.rows, op.narrow_weights.as<float>());
}

}  // namespace tolka::ops
