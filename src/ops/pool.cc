#include "ops/pool.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace tolka::ops {
namespace {

// Every pooling but the maximum is a weighted sum.
double weight_of(Pooling pooling, int token, int tokens) {
  const double count = tokens;
  switch (pooling) {
    case Pooling::kFirst: return token == 0 ? 1 : 0;
    case Pooling::kLast: return token == tokens - 1 ? 1 : 0;
    case Pooling::kSumOverRoot: return 1 / std::sqrt(count);
    case Pooling::kWeightedMean: return 2 * (token + 1) / (count * (count + 1));
    default: return 1 / count;
  }
}

}  // namespace

Tensor pool(Backend& backend, const std::vector<Pooling>& poolings, const Tensor& spans,
            const Tensor& states) {
  require(states.dtype == DType::kFloat32, "pool: the states are {}, not float32", name_of(states.dtype));
  const auto count = static_cast<Index>(poolings.size());
  Tensor output = backend.temporary(spans.rows, count * states.cols, DType::kFloat32);
  for (Index i = 0; i < count; ++i)
    backend.run(Pool{poolings[i], spans, states, output.columns(i * states.cols, states.cols)});
  return output;
}

void reference(const Pool& op) {
  const Index width = op.states.cols;
  for (Index row = 0; row < op.spans.rows; ++row) {
    const AttentionSpan& span = op.spans.as<AttentionSpan>()[row];
    std::vector<double> pooled(width);
    for (int token = 0; token < span.queries; ++token) {
      const float* state = op.states.row<float>(span.first_query + token);
      if (op.pooling == Pooling::kMax) {
        for (Index i = 0; i < width; ++i) {
          if (token == 0 || state[i] > pooled[i] || std::isnan(state[i])) pooled[i] = state[i];
        }
      } else if (const double weight = weight_of(op.pooling, token, span.queries); weight != 0) {
        for (Index i = 0; i < width; ++i) pooled[i] += weight * state[i];
      }
    }
    std::transform(pooled.begin(), pooled.end(), op.output.row<float>(row),
                   [](double value) { return static_cast<float>(value); });
  }
}

}  // namespace tolka::ops
