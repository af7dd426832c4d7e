// Attention for one query that sees few keys: scores for all heads, four keys at a time, so that each key is
// read front to back; then for each head a softmax and a weighted sum of values that stays in registers.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/attention.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

constexpr Index kKeysAtOnce = 4;

// kSize is the head size, or 0 for any.
template <typename T, int kSize>
class QueryAttention {
 public:
  QueryAttention(const ops::Attention& op, const ops::AttentionSpan& span, int query,
                 const AttentionScratch& scratch)
      : rule_(*op.rule), keys_(scratch.keys), scores_(scratch.scores), group_(rule_.heads / rule_.kv_heads) {
    const int position = span.keys - span.queries + query;
    const auto [first, last] = ops::visible_keys(rule_, span, position);
    count_ = last - first;
    padded_ = round_up(count_, HWY_MAX(kLanes, kKeysAtOnce));
    first_distance_ = first - position;
    const T* kv = op.kv.as<T>();
    for (Index key = 0; key < round_up(count_, kKeysAtOnce); ++key) {
      keys_[key] = kv + ops::key_row(*op.layout, span, first + HWY_MIN(key, count_ - 1)) * op.kv.stride;
    }
  }

  void run(const float* query, float* output) const {
    for (Index key = 0; key < count_; key += kKeysAtOnce) score_keys(query, key);
    for (Index head = 0; rule_.cap != 0 && head < rule_.heads; ++head)
      simd::soft_cap(scores_ + head * padded_, count_, rule_.cap);
    if (rule_.bias) add_bias();
    float* scores = scores_;
    for (Index head = 0; head < rule_.heads && count_ > 0; ++head, scores += padded_) softmax(scores);
    for (Index head = 0; head < rule_.heads; ++head)
      mix_values(scores_ + head * padded_, (rule_.kv_heads + head / group_) * size(), output + head * size());
  }

 private:
  HWY_INLINE Index size() const { return kSize > 0 ? kSize : rule_.head_size; }
  HWY_INLINE const T* row(Index key) const { return static_cast<const T*>(keys_[key]); }

  HWY_INLINE void score_keys(const float* query, Index key) const {
    const T* const rows[kKeysAtOnce] = {row(key), row(key + 1), row(key + 2), row(key + 3)};
    const Index head_size = size();
    const Index width = rule_.kv_heads * head_size;
    float* scores = scores_ + key;
    for (Index column = 0; column < width; column += size()) {
      for (Index member = 0; member < group_; ++member, query += size(), scores += padded_) {
        Vector sums[kKeysAtOnce] = {splat(0), splat(0), splat(0), splat(0)};
#pragma GCC unroll 8
        for (Index i = 0; i < head_size; i += kLanes) {
          const Vector q = load(query + i, size() - i);
#pragma GCC unroll 4
          for (Index k = 0; k < kKeysAtOnce; ++k) {
            sums[k] = hn::MulAdd(q, load(rows[k] + column + i, size() - i), sums[k]);
            if (i * sizeof(T) % 64 == 0) __builtin_prefetch(rows[k] + width + column + i, 0, 2);  // Values.
          }
        }
#pragma GCC unroll 4
        for (Vector& sum : sums) sum = sum * splat(rule_.scale);
        store_sums(sums, scores);
      }
    }
  }

  HWY_INLINE void add_bias() const {
    const Index reach = rule_.bias.reach();
    const Index heads = rule_.heads;
    for (Index key = 0; key < count_; ++key) {
      const Index distance = HWY_MAX(-reach, HWY_MIN(first_distance_ + key, reach));
      const float* bias =
          rule_.bias.values.as<float>() + rule_.bias.buckets.as<int>()[distance + reach] * heads;
      for (Index head = 0; head < heads; ++head) scores_[head * padded_ + key] += bias[head];
    }
  }

  HWY_INLINE void softmax(float* scores) const {
    const Index last = (count_ - 1) / kLanes * kLanes;
    const auto in_last = hn::FirstN(kFloats, count_ - last);
    const Vector tail = hn::IfThenElse(in_last, load(scores + last), splat(-INFINITY));
    Vector top = tail;
    for (Index i = 0; i < last; i += kLanes) top = larger(top, load(scores + i));
    top = hn::MaxOfLanes(kFloats, top);
    Vector sum = hn::IfThenElseZero(in_last, attention_weight(tail - top));
    store(sum, scores + last);
    for (Index i = 0; i < last; i += kLanes) {
      const Vector e = attention_weight(load(scores + i) - top);
      store(e, scores + i);
      sum = sum + e;
    }
    const Vector inverse = splat(1) / hn::SumOfLanes(kFloats, sum);
    for (Index i = 0; i <= last; i += kLanes) store(load(scores + i) * inverse, scores + i);
  }

  HWY_INLINE void mix_values(const float* weights, Index column, float* output) const {
    constexpr Index kVectors = kSize > 0 ? HWY_MIN(kSize / kLanes, 8) : 1;
    for (Index i = 0; i < size(); i += kVectors * kLanes) {
      const Index lanes = kSize > 0 ? kLanes : size() - i;
      Vector sums[kVectors];
#pragma GCC unroll 8
      for (Index v = 0; v < kVectors; ++v) sums[v] = splat(0);
      for (Index key = 0; key < count_; ++key) {
        const T* values = row(key) + column + i;
#pragma GCC unroll 8
        for (Index v = 0; v < kVectors; ++v) {
          sums[v] = hn::MulAdd(splat(weights[key]), load(values + v * kLanes, lanes), sums[v]);
        }
      }
#pragma GCC unroll 8
      for (Index v = 0; v < kVectors; ++v) store(sums[v], output + i + v * kLanes, lanes);
    }
  }

  const ops::AttentionRule& rule_;
  const void** keys_;
  float* scores_;  // [heads, padded_].
  Index group_;
  Index count_;
  Index padded_;
  Index first_distance_;
};

template <typename T>
void attend_to(const ops::Attention& op, const ops::AttentionSpan& span, int query,
               const AttentionScratch& scratch) {
  const auto* q = op.queries.row<float>(span.first_query + query);
  auto* output = op.output.row<float>(span.first_query + query);
  if (op.rule->head_size == 64) return QueryAttention<T, 64>(op, span, query, scratch).run(q, output);
  if (op.rule->head_size == 32) return QueryAttention<T, 32>(op, span, query, scratch).run(q, output);
  QueryAttention<T, 0>(op, span, query, scratch).run(q, output);
}

void attend(const ops::Attention& op, const ops::AttentionSpan& span, int query,
            const AttentionScratch& scratch) {
  if (op.kv.dtype == DType::kFloat16) return attend_to<hwy::float16_t>(op, span, query, scratch);
  attend_to<float>(op, span, query, scratch);
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(attend);
void attend(const ops::Attention& op, const ops::AttentionSpan& span, int query,
            const AttentionScratch& scratch) {
  HWY_DYNAMIC_DISPATCH(attend)(op, span, query, scratch);
}

}  // namespace tolka::cpu::simd
#endif
