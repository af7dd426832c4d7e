#include "ops/estimator.h"

#include <algorithm>
#include <cmath>

namespace tolka::ops {
namespace {

// The mean and the inverse deviation.
std::array<double, 2> moments_of(const Tensor& states) {
  double sum = 0;
  double squares = 0;
  for (Index row = 0; row < states.rows; ++row) {
    for (Index i = 0; i < states.cols; ++i) {
      const double value = states.row<float>(row)[i];
      sum += value;
      squares += value * value;
    }
  }
  const auto count = static_cast<double>(states.rows * states.cols);
  const double mean = sum / count;
  return {mean, 1 / std::sqrt(std::max(squares / count - mean * mean, 0.0) + kStandardizingEpsilon)};
}

}  // namespace

void reference(const AddPooled& op) {
  const Index width = op.states.cols;
  for (Index row = 0; row < op.spans.rows; ++row) {
    const AttentionSpan& span = op.spans.as<AttentionSpan>()[row];
    const Tensor states = op.states.slice(span.first_query, span.queries);
    const auto [mean, scale] = op.standardizes ? moments_of(states) : std::array<double, 2>{0, 1};
    const int tokens = op.pooling == Pooling::kFirst ? 1 : span.queries;
    std::vector<double> sums(width);
    for (int token = 0; token < tokens; ++token)
      std::transform(sums.begin(), sums.end(), states.row<float>(token), sums.begin(), std::plus<>());
    for (Index i = 0; i < width; ++i)
      op.vectors.row<float>(row)[i] += static_cast<float>(op.weight * scale * (sums[i] / tokens - mean));
  }
}

void reference(const JoinVectors& op) {
  const Index width = op.vectors.cols;
  const Index parts = op.output.cols / width;
  for (Index row = 0; row < op.output.rows; ++row) {
    const Triple& triple = op.triples.as<Triple>()[row];
    const float* translation = op.vectors.row<float>(triple.translation);
    const float* source = op.vectors.row<float>(triple.source);
    const float* other = parts == 6 ? op.vectors.row<float>(triple.reference) : source;
    float* next = std::copy_n(translation, width, op.output.row<float>(row));
    const auto compare_with = [&](const float* vector) {
      next = std::transform(translation, translation + width, vector, next, std::multiplies<>());
      next = std::transform(translation, translation + width, vector, next,
                            [](float a, float b) { return std::fabs(a - b); });
    };
    if (parts == 1) continue;
    next = std::copy_n(other, width, next);
    compare_with(other);
    if (parts == 6) compare_with(source);
  }
}

}  // namespace tolka::ops
