#include "ops/attention.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace tolka::ops {
namespace {

void reference_head(const Attention& op, const AttentionSpan& span, int query, int head) {
  const AttentionRule& rule = *op.rule;
  const Index size = rule.head_size;
  const Index key_column = head / (rule.heads / rule.key_heads) * size;
  const Index value_column = key_column + rule.key_heads * size;
  const float* q = op.queries.row<float>(span.first_query + query) + head * size;
  const int position = span.keys - span.queries + query;
  const auto [first, last] = visible_keys(rule, span, position);

  std::vector<double> scores;
  for (int key = first; key < last; ++key) {
    const float* k = op.memory.row<float>(key_row(*op.layout, span, key)) + key_column;
    double score = 0;
    for (Index i = 0; i < size; ++i) score += static_cast<double>(q[i]) * k[i] * rule.scale;
    if (const RelativeBias& bias = rule.bias) {
      const int distance = std::clamp(key - position, -bias.reach(), bias.reach());
      score += bias.values.row<float>(bias.buckets.as<int>()[distance + bias.reach()])[head];
    }
    scores.push_back(score);
  }
  const double largest = *std::max_element(scores.begin(), scores.end());
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - largest);
  for (Index i = 0; i < size; ++i) {
    double sum = 0;
    for (int key = first; key < last; ++key) {
      sum += scores[key - first] * op.memory.row<float>(key_row(*op.layout, span, key))[value_column + i];
    }
    op.output.row<float>(span.first_query + query)[head * size + i] = static_cast<float>(sum / total);
  }
}

}  // namespace

Tensor attention(Backend& backend, const AttentionRule& rule, const AttentionLayout& layout,
                 const Tensor& queries, const Tensor& memory, const Tensor& fresh) {
  require(rule.head_size >= kMinHeadSize && rule.head_size <= kMaxHeadSize,
          "attention: the head size is {}, but must be from {} to {}", rule.head_size, kMinHeadSize,
          kMaxHeadSize);
  require(rule.heads % rule.key_heads == 0, "attention: {} heads cannot share {} key heads", rule.heads,
          rule.key_heads);
  require(rule.causal || rule.window == 0, "attention: a window needs a causal mask");
  require(queries.cols == Index{rule.heads} * rule.head_size &&
              memory.cols == Index{2} * rule.key_heads * rule.head_size &&
              (!fresh || fresh.cols == memory.cols),
          "attention: {} query and {} memory columns do not fit {} and {} heads of {}", queries.cols,
          memory.cols, rule.heads, rule.key_heads, rule.head_size);
  const Attention op{&rule,  &layout, queries,
                     memory, fresh,   backend.temporary(queries.rows, queries.cols, queries.dtype)};
  backend.run(op);
  return op.output;
}

std::pair<int, int> visible_keys(const AttentionRule& rule, const AttentionSpan& span, int position) {
  return {rule.window > 0 ? std::max(0, position + 1 - rule.window) : 0,
          rule.causal ? position + 1 : span.keys};
}

void reference(const Attention& op) {
  for (Index index = 0; index < op.layout->spans.rows; ++index) {
    const AttentionSpan& span = *op.layout->spans.row<AttentionSpan>(index);
    for (int query = 0; op.fresh && query < span.queries; ++query) {
      std::copy_n(op.fresh.row<float>(span.first_query + query), op.fresh.cols,
                  op.memory.row<float>(key_row(*op.layout, span, span.keys - span.queries + query)));
    }
    for (int query = 0; query < span.queries; ++query) {
      for (int head = 0; head < op.rule->heads; ++head) reference_head(op, span, query, head);
    }
  }
}

}  // namespace tolka::ops
