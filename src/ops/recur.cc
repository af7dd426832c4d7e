#include "ops/recur.h"

#include <cmath>

#include "core/error.h"

namespace tolka::ops {

void recur(Backend& backend, const AttentionLayout& layout, const Tensor& gates, const Tensor& states,
           const Tensor& stream) {
  require(
      gates.rows == stream.rows && gates.cols == 2 * stream.cols && (!states || states.cols == stream.cols),
      "recur: [{}, {}] gates and {} states do not fit a stream of [{}, {}]", gates.rows, gates.cols,
      states.cols, stream.rows, stream.cols);
  require(static_cast<bool>(states) == static_cast<bool>(layout.cells),
          "recur: states and cells go together");
  backend.run(Recur{&layout, gates, states, stream});
}

void reference(const Recur& op) {
  const Index width = op.stream.cols;
  for (Index index = 0; index < op.layout->spans.rows; ++index) {
    const AttentionSpan& span = *op.layout->spans.row<AttentionSpan>(index);
    const int old_keys = span.keys - span.queries;
    const auto kept = [&](int key) { return op.states.row<float>(key_row(*op.layout, span, key)); };
    for (Index col = 0; col < width && span.queries > 0; ++col) {
      double state = op.states && old_keys > 0 ? kept(old_keys - 1)[col] : 0;
      for (int query = 0; query < span.queries; ++query) {
        const auto* gates = op.gates.row<float>(span.first_query + query);
        const double forget = 1 / (1 + std::exp(-static_cast<double>(gates[width + col])));
        state = forget * state + (1 - forget) * gates[col];
        if (op.states) kept(old_keys + query)[col] = static_cast<float>(state);
        op.stream.row<float>(span.first_query + query)[col] += static_cast<float>(std::max(state, 0.0));
      }
    }
  }
}

}  // namespace tolka::ops
