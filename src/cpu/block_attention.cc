// Attention and its gradient as small GEMMs, for training. It takes a block
// of queries at a time, whose probabilities the gradient computes again. A task of the gradient is one span
// and one key head, so it alone writes those keys' gradients.

#include <cstring>

#include "cpu/backend.h"
#include "cpu/simd/kernels.h"
#include "cpu/simd/training.h"
#include "cpu/subnormals.h"
#include "ops/attention.h"

namespace tolka::cpu {
namespace {

using simd::PlainOperand;

PlainOperand transposed(PlainOperand factor) {
  factor.transposed = true;
  return factor;
}

// Some queries of one head, and the keys that any of them sees.
class Block {
 public:
  Block(const ops::Attention& op, const ops::AttentionSpan& span, int head, int first_query, float* scratch)
      : op_(op),
        rule_(*op.rule),
        span_(span),
        head_(head),
        row_(span.first_query + first_query),
        position_(span.keys - span.queries + first_query),
        queries_(std::min<int>(simd::kBlockRows, span.queries - first_query)),
        keys_(std::max(0, ops::visible_keys(rule_, span, position_ + queries_ - 1).second)),
        stride_(round_up(keys_, 32) + 16),
        scratch_(scratch),
        probabilities_(scratch + simd::kGemmScratch) {
    const Index size = rule_.head_size;
    simd::multiply(
        {query_part(op.queries), key_part(op.kv, 0), probabilities_, stride_, queries_, keys_, size},
        scratch);
    for (int i = 0; i < queries_ && keys_ > 0; ++i) {
      float* scores = probabilities_ + i * stride_;
      const auto [first, last] = ops::visible_keys(rule_, span, position_ + i);
      if (rule_.cap != 0) {
        simd::soft_cap(scores, keys_, rule_.cap / rule_.scale);
        std::copy_n(scores, keys_, capped_row(i));
      }
      for (int key = first; rule_.bias && key < last; ++key) {
        scores[key] +=
            rule_.bias.values.row<float>(rule_.bias.bucket(key - position_ - i))[head] / rule_.scale;
      }
      simd::softmax_row(scores, first, last, keys_, rule_.scale);
    }
  }

  static Index scratch_floats(int max_keys) {
    return simd::kGemmScratch + 3 * simd::kBlockRows * (round_up(max_keys, 32) + 16);
  }

  void attend() const {
    drop(probabilities_);
    mix({probabilities_, stride_, false}, key_part(op_.kv, 1), query_part(op_.output), queries_, keys_);
  }

  // `bias_sums` is [buckets, heads].
  void backward(const ops::AttentionBackward& op, float* bias_sums) const {
    float* scores = probabilities_ + queries_ * stride_;
    const PlainOperand incoming = query_part(op.output_gradient);
    simd::multiply({incoming, key_part(op_.kv, 1), scores, stride_, queries_, keys_, rule_.head_size},
                   scratch_);
    drop(scores);
    for (int i = 0; i < queries_; ++i) {
      simd::softmax_backward_row(probabilities_ + i * stride_, scores + i * stride_, keys_, rule_.scale);
      for (int key = 0; rule_.bias && key < keys_; ++key) {
        bias_sums[rule_.bias.bucket(key - position_ - i) * rule_.heads + head_] +=
            scores[i * stride_ + key] / rule_.scale;
      }
      for (int key = 0; rule_.cap != 0 && key < keys_; ++key)
        scores[i * stride_ + key] *=
            static_cast<float>(ops::soft_cap_slope(capped_row(i)[key], rule_.cap / rule_.scale));
    }
    mix({scores, stride_, false}, key_part(op_.kv, 0), query_part(op.query_gradient), queries_, keys_);
    mix({scores, stride_, true}, query_part(op_.queries), key_part(op.kv_gradient, 0), keys_, queries_);
    drop(probabilities_);
    mix({probabilities_, stride_, true}, incoming, key_part(op.kv_gradient, 1), keys_, queries_);
  }

 private:
  float* capped_row(int query) const { return probabilities_ + (2 * queries_ + query) * stride_; }
  // Of the probabilities, or of their gradients.
  void drop(float* values) const {
    for (int i = 0; op_.dropout.rate > 0 && i < queries_; ++i)
      simd::drop_columns(op_.dropout.rule(), row_ + i, ops::attention_column(head_, 0), values + i * stride_,
                         keys_);
  }
  PlainOperand query_part(const Tensor& tensor) const {
    return {tensor.row<float>(row_) + Index{head_} * rule_.head_size, tensor.stride, false};
  }
  // Half 0 is the keys, and half 1 the values.
  PlainOperand key_part(const Tensor& tensor, Index half) const {
    const Index key_head = half * rule_.kv_heads + head_ / (rule_.heads / rule_.kv_heads);
    return {tensor.row<float>(span_.first_key) + key_head * rule_.head_size, tensor.stride, false};
  }
  // Weighted sums of `count` vectors. Sums over queries are added to those of other blocks.
  void mix(const PlainOperand& weights, const PlainOperand& vectors, const PlainOperand& target, Index rows,
           Index count) const {
    simd::multiply({weights, transposed(vectors), const_cast<float*>(target.data), target.stride, rows,
                    rule_.head_size, count, weights.transposed},
                   scratch_);
  }

  const ops::Attention& op_;
  const ops::AttentionRule& rule_;
  const ops::AttentionSpan& span_;
  int head_;
  Index row_;
  int position_;
  int queries_;
  int keys_;
  Index stride_;
  float* scratch_;
  float* probabilities_;  // [queries_, stride_], followed by room for their gradients and capped scores.
};

void clear_rows(ThreadPool& pool, const Tensor& tensor) {
  pool.run(tensor.rows, row_grain(tensor.cols + 1), [&](Index first, Index last, int /*thread*/) {
    for (Index row = first; row < last; ++row) std::memset(tensor.row(row), 0, tensor.cols * sizeof(float));
  });
}

}  // namespace

void CpuBackend::attend_for_training(const ops::Attention& op) {
  const ops::AttentionLayout& layout = *op.layout;
  const Index blocks = ceil_div(layout.max_queries, simd::kBlockRows);
  const Index heads = op.rule->heads;
  const Tensor scratch = temporary(pool_.size(), Block::scratch_floats(layout.max_keys), DType::kFloat32);
  run_flushing(pool_, layout.spans.rows * heads * blocks, 1, [&](Index first, Index last, int thread) {
    for (Index task = first; task < last; ++task) {
      const ops::AttentionSpan& span = layout.spans.as<ops::AttentionSpan>()[task / blocks / heads];
      const auto query = static_cast<int>(task % blocks * simd::kBlockRows);
      if (query < span.queries)
        Block(op, span, static_cast<int>(task / blocks % heads), query, scratch.row<float>(thread)).attend();
    }
  });
}

void CpuBackend::run(const ops::AttentionBackward& op) {
  const ops::AttentionLayout& layout = *op.forward.layout;
  const ops::AttentionRule& rule = *op.forward.rule;
  const Tensor bias_sums = temporary(layout.spans.rows, rule.bias.values.rows * rule.heads, DType::kFloat32);
  clear_rows(pool_, bias_sums);
  clear_rows(pool_, op.kv_gradient);
  const int group = rule.heads / rule.kv_heads;
  const Tensor scratch = temporary(pool_.size(), Block::scratch_floats(layout.max_keys), DType::kFloat32);
  run_flushing(pool_, layout.spans.rows * rule.kv_heads, 1, [&](Index first, Index last, int thread) {
    for (Index task = first; task < last; ++task) {
      const Index index = task / rule.kv_heads;
      const ops::AttentionSpan& span = layout.spans.as<ops::AttentionSpan>()[index];
      const int first_head = static_cast<int>(task % rule.kv_heads) * group;
      for (int head = first_head; head < first_head + group; ++head) {
        for (int query = 0; query < span.queries; query += simd::kBlockRows)
          Block(op.forward, span, head, query, scratch.row<float>(thread))
              .backward(op, bias_sums.row<float>(index));
      }
    }
  });
  if (op.bias_gradient)
    run(ops::ActivateBackward{{}, ops::Activation::kNone, false, bias_sums, bias_sums, op.bias_gradient});
}

}  // namespace tolka::cpu
