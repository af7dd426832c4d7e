#include "ops/align.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "ops/training/tape.h"

namespace tolka::ops {

void align(Backend& backend, const Align& op) {
  require(op.heads >= 1 && op.heads <= std::min(op.rule->heads, kMaxAlignedHeads),
          "align: cannot average {} of {} heads", op.heads, op.rule->heads);
  require(!op.rule->causal && !op.rule->bias, "align: only cross-attention can be aligned");
  require(op.output.rows >= op.queries.rows && op.output.cols >= op.layout->max_keys,
          "align: [{}, {}] is too small for {} queries of {} keys", op.output.rows, op.output.cols,
          op.queries.rows, op.layout->max_keys);
  submit(backend, op);
}

void reference(const Align& op, const AttentionSpan& span, int query) {
  const AttentionRule& rule = *op.rule;
  const Index size = rule.head_size;
  auto* output = op.output.row<float>(span.first_query + query);
  std::fill_n(output, span.keys, 0.0F);
  std::vector<double> scores(span.keys);
  std::array<float, kMaxHeadSize> key{};
  for (Index head = 0; head < op.heads && span.keys > 0; ++head) {
    const float* q = op.queries.row<float>(span.first_query + query) + head * size;
    const Tensor keys = op.kv.columns(head / (rule.heads / rule.kv_heads) * size, size);
    for (int i = 0; i < span.keys; ++i) {
      to_float(keys.row(key_row(*op.layout, span, i)), keys.dtype, size, key.data());
      scores[i] = rule.scale * std::inner_product(q, q + size, key.begin(), 0.0);
    }
    const double largest = *std::max_element(scores.begin(), scores.end());
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - largest);
    for (int i = 0; i < span.keys; ++i) output[i] += static_cast<float>(scores[i] / total / op.heads);
  }
}

void reference(const Align& op) {
  for (Index index = 0; index < op.layout->spans.rows; ++index) {
    const AttentionSpan& span = *op.layout->spans.row<AttentionSpan>(index);
    for (int query = 0; query < span.queries; ++query) reference(op, span, query);
  }
}

void reference(const AlignBackward& op, const AttentionSpan& span) {
  const Align& forward = op.forward;
  const int* starts = op.loss.starts.as<int>();
  for (Index row = span.first_query; row < span.first_query + span.queries; ++row) {
    auto* scores = forward.output.row<float>(row);
    op.loss.losses.as<float>()[row] =
        alignment_backward(scores, span.keys, op.loss.links.as<int>() + starts[row],
                           starts[row + 1] - starts[row], op.loss.gradient_scale * forward.rule->scale);
    const auto* query = forward.queries.row<float>(row);
    auto* query_gradient = op.query_gradient.row<float>(row);
    for (int index = 0; index < span.keys; ++index) {
      const auto* key = forward.kv.row<float>(span.first_key + index);
      auto* key_gradient = op.kv_gradient.row<float>(span.first_key + index);
      for (int i = 0; i < forward.rule->head_size; ++i) {
        query_gradient[i] += scores[index] * key[i];
        key_gradient[i] += scores[index] * query[i];
      }
    }
  }
}

void reference(const AlignBackward& op) {
  const Tensor& spans = op.forward.layout->spans;
  for (Index index = 0; index < spans.rows; ++index) reference(op, *spans.row<AttentionSpan>(index));
}

}  // namespace tolka::ops
