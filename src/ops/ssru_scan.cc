#include "ops/ssru_scan.h"

#include <cmath>

#include "core/error.h"
#include "ops/training/tape.h"

namespace tolka::ops {

Tensor ssru_scan(Backend& backend, const AttentionLayout& layout, const Tensor& gates, const Tensor& states,
                 const Tensor& stream) {
  require(
      gates.rows == stream.rows && gates.cols == 2 * stream.cols && (!states || states.cols == stream.cols),
      "ssru_scan: [{}, {}] gates and {} states do not fit a stream of [{}, {}]", gates.rows, gates.cols,
      states.cols, stream.rows, stream.cols);
  require(static_cast<bool>(states) == static_cast<bool>(layout.slots),
          "ssru_scan: states and slots go together");
  const SsruScan op{&layout, gates, states, stream};
  if (Tape* tape = Tape::of(backend)) return tape->run(op);
  if (layout.chunks != nullptr) backend.run(SsruScan{layout.chunks, gates, states, stream});
  backend.run(op);
  return stream;
}

void reference(const SsruScan& op) {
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

void reference(const SsruScanBackward& op) {
  const Index width = op.output_gradient.cols;
  for (Index index = 0; index < op.layout->spans.rows; ++index) {
    const AttentionSpan& span = *op.layout->spans.row<AttentionSpan>(index);
    std::vector<double> forgets(span.queries);
    std::vector<double> states(span.queries + 1);  // Before each query, and after the last.
    for (Index col = 0; col < width; ++col) {
      for (int query = 0; query < span.queries; ++query) {
        const auto* gates = op.gates.row<float>(span.first_query + query);
        forgets[query] = 1 / (1 + std::exp(-static_cast<double>(gates[width + col])));
        states[query + 1] = forgets[query] * states[query] + (1 - forgets[query]) * gates[col];
      }
      double gradient = 0;  // Of the state after the query.
      for (int query = span.queries - 1; query >= 0; --query) {
        const Index row = span.first_query + query;
        const double forget = forgets[query];
        if (states[query + 1] > 0) gradient += op.output_gradient.row<float>(row)[col];
        auto* result = op.gates_gradient.row<float>(row);
        result[col] = static_cast<float>(gradient * (1 - forget));
        result[width + col] = static_cast<float>(gradient * (states[query] - op.gates.row<float>(row)[col]) *
                                                 forget * (1 - forget));
        gradient *= forget;
      }
    }
  }
}

}  // namespace tolka::ops
