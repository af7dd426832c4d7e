#include "ops/attention.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/error.h"
#include "ops/reference_backend.h"
#include "ops/rope.h"
#include "ops/soft_cap.h"
#include "ops/training/tape.h"

namespace tolka::ops {
namespace {

// One head of one query, and the probabilities of the keys that it sees.
struct QueryHead {
  QueryHead(const Attention& op, const AttentionSpan& span, int query, int head)
      : row(span.first_query + query),
        position(span.keys - span.queries + query),
        size(op.rule->head_size),
        column(head * size),
        key_column(head / (op.rule->heads / op.rule->kv_heads) * size),
        value_column(key_column + op.rule->kv_heads * size) {
    const AttentionRule& rule = *op.rule;
    std::tie(first, last) = visible_keys(rule, span, position);
    double largest = -HUGE_VAL;
    for (int key = first; key < last; ++key) {
      double score = rule.scale * dot(op.queries.row<float>(row) + column,
                                      op.kv.row<float>(key_row(*op.layout, span, key)) + key_column);
      score = soft_capped(score, rule.cap);
      slopes.push_back(soft_cap_slope(score, rule.cap));
      if (rule.bias) score += rule.bias.values.row<float>(rule.bias.bucket(key - position))[head];
      probabilities.push_back(score);
      largest = std::max(largest, score);
    }
    double total = 0;
    for (double& score : probabilities) total += score = std::exp(score - largest);
    for (double& score : probabilities) score /= total;
    for (int key = first; key < last; ++key)
      kept.push_back(op.dropout.factor_at(row, attention_column(head, key)));
  }

  double dot(const float* a, const float* b) const {
    double sum = 0;
    for (Index i = 0; i < size; ++i) sum += static_cast<double>(a[i]) * b[i];
    return sum;
  }

  Index row;
  int position;
  Index size;
  Index column;
  Index key_column;
  Index value_column;
  int first = 0;
  int last = 0;
  std::vector<double> probabilities;
  std::vector<double> slopes;  // Of the soft cap.
  std::vector<double> kept;    // What dropout multiplies them by.
};

void reference_head(const Attention& op, const AttentionSpan& span, int query, int head) {
  const QueryHead h(op, span, query, head);
  for (Index i = 0; i < h.size; ++i) {
    double sum = 0;
    for (int key = h.first; key < h.last; ++key) {
      sum += h.probabilities[key - h.first] * h.kept[key - h.first] *
             op.kv.row<float>(key_row(*op.layout, span, key))[h.value_column + i];
    }
    op.output.row<float>(h.row)[h.column + i] = static_cast<float>(sum);
  }
}

// `kv` is the gradient of the span's own rows.
void reference_head(const AttentionBackward& op, const AttentionSpan& span, int query, int head,
                    std::vector<double>& kv, std::vector<double>& bias) {
  const Attention& forward = op.forward;
  const AttentionRule& rule = *forward.rule;
  const QueryHead h(forward, span, query, head);
  const float* gradient = op.output_gradient.row<float>(h.row) + h.column;
  const float* q = forward.queries.row<float>(h.row) + h.column;
  const double mean = h.dot(gradient, forward.output.row<float>(h.row) + h.column);
  std::vector<double> sums(h.size);
  for (int key = h.first; key < h.last; ++key) {
    const auto* stored = forward.kv.row<float>(span.first_key + key);
    const double probability = h.probabilities[key - h.first];
    const double kept = h.kept[key - h.first];
    double score_gradient = probability * (kept * h.dot(gradient, stored + h.value_column) - mean);
    if (rule.bias) bias[rule.bias.bucket(key - h.position) * rule.heads + head] += score_gradient;
    score_gradient *= h.slopes[key - h.first];
    for (Index i = 0; i < h.size; ++i) {
      sums[i] += score_gradient * rule.scale * stored[h.key_column + i];
      kv[key * forward.kv.cols + h.key_column + i] += score_gradient * rule.scale * q[i];
      kv[key * forward.kv.cols + h.value_column + i] += kept * probability * gradient[i];
    }
  }
  std::copy(sums.begin(), sums.end(), op.query_gradient.row<float>(h.row) + h.column);
}

}  // namespace

Tensor attention(Backend& backend, const AttentionRule& rule, const AttentionLayout& layout,
                 const Tensor& queries, const Tensor& kv, const Tensor& new_kv, const Rope* rope) {
  require(rule.head_size >= kMinHeadSize && rule.head_size <= kMaxHeadSize,
          "attention: the head size is {}, but must be from {} to {}", rule.head_size, kMinHeadSize,
          kMaxHeadSize);
  require(rule.heads % rule.kv_heads == 0, "attention: {} heads cannot share {} key heads", rule.heads,
          rule.kv_heads);
  require(rule.causal || rule.window == 0, "attention: a window needs a causal mask");
  require(queries.cols == Index{rule.heads} * rule.head_size &&
              kv.cols == Index{2} * rule.kv_heads * rule.head_size && (!new_kv || new_kv.cols == kv.cols),
          "attention: {} query and {} memory columns do not fit {} and {} heads of {}", queries.cols, kv.cols,
          rule.heads, rule.kv_heads, rule.head_size);
  const Attention op{
      &rule, &layout, queries, kv, new_kv, backend.temporary(queries.rows, queries.cols, queries.dtype), {}};
  if (rope != nullptr) {
    const bool may_fuse = layout.chunks == nullptr && Tape::of(backend) == nullptr;
    if (may_fuse && backend.try_run(*rope, op)) return op.output;
    apply_rope(backend, *rope->rope, rope->values, rope->positions);
  }
  if (layout.chunks != nullptr)
    submit(backend, Attention{&rule, layout.chunks, queries, kv, new_kv, op.output, {}});
  submit(backend, op);
  return op.output;
}

std::pair<int, int> visible_keys(const AttentionRule& rule, const AttentionSpan& span, int position) {
  return {rule.window > 0 ? std::max(0, position + 1 - rule.window) : 0,
          rule.causal ? position + 1 : span.keys};
}

void reference(const Attention& op) {
  for (Index index = 0; index < op.layout->spans.rows; ++index) {
    const AttentionSpan& span = *op.layout->spans.row<AttentionSpan>(index);
    for (int query = 0; op.new_kv && query < span.queries; ++query) {
      std::copy_n(op.new_kv.row<float>(span.first_query + query), op.new_kv.cols,
                  op.kv.row<float>(key_row(*op.layout, span, span.keys - span.queries + query)));
    }
    for (int query = 0; query < span.queries; ++query) {
      for (int head = 0; head < op.rule->heads; ++head) reference_head(op, span, query, head);
    }
  }
}

void reference(const AttentionBackward& op) {
  const Attention& forward = op.forward;
  const Index width = forward.kv.cols;
  std::vector<double> bias(forward.rule->bias.values.rows * forward.rule->heads);
  for (Index index = 0; index < forward.layout->spans.rows; ++index) {
    const AttentionSpan& span = *forward.layout->spans.row<AttentionSpan>(index);
    std::vector<double> kv(span.keys * width);
    for (int query = 0; query < span.queries; ++query) {
      for (int head = 0; head < forward.rule->heads; ++head) reference_head(op, span, query, head, kv, bias);
    }
    for (int key = 0; key < span.keys; ++key) {
      std::copy_n(&kv[key * width], width, op.kv_gradient.row<float>(span.first_key + key));
    }
  }
  add_to(op.bias_gradient, bias);
}

}  // namespace tolka::ops
