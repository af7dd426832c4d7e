// Flash attention. The rows of a task are its queries, once for each head that shares a key head.
//
// Keys go in blocks that start at multiples of kKeyBlock. For each row, a block gives a partial result of its
// own: the largest score, the sum of the weights, and the weighted sum of the values. Those are merged in the
// order of the blocks. A score is one chain of multiply-adds over the head's size, and a weighted sum is one
// over the keys, in which a masked key adds 0. So a row's bits depend on its position alone: not on the other
// rows, and not on whether one thread or several did its blocks.
//
// Keys and values are gathered from their slots a strip at a time, as float32, and the keys are transposed.
// Both products are then the same small GEMM.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/flash_attention.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/flash_attention.h"
#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

constexpr Index kTileRows = 6;
constexpr Index kRowsInPlace = 4;
constexpr Index kTileVectors = kRegisters == 32 ? 4 : 2;

// output [rows, cols] = left [rows, depth] times right [depth, cols], or is added to.
struct SmallGemm {
  const float* left;
  Index left_stride;
  const float* right;
  Index right_stride;
  float* output;
  Index output_stride;
  Index depth;
  bool accumulate;
};

// right_row(k) is the address of the tile's columns in that row of the right factor.
template <int kRows, int kVectors, typename RightRow>
HWY_INLINE void multiply_tile(const SmallGemm& gemm, Index row, Index col, const RightRow& right_row) {
  const float* left = gemm.left + row * gemm.left_stride;
  float* output = gemm.output + row * gemm.output_stride + col;
  const Index stride = gemm.output_stride;
  Vector sums[kRows * kVectors];
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i)
    sums[i] = gemm.accumulate ? load(output + i / kVectors * stride + i % kVectors * kLanes) : splat(0);
  for (Index k = 0; k < gemm.depth; ++k) {
    const auto* right = right_row(k);
    Vector factors[kVectors];
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) factors[v] = load(right + v * kLanes);
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) {
      const Vector value = splat(left[r * gemm.left_stride + k]);
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] = hn::MulAdd(value, factors[v], sums[r * kVectors + v]);
    }
  }
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i)
    store(sums[i], output + i / kVectors * stride + i % kVectors * kLanes);
}

template <int kRows, int kVectors>
void plain_tile(const SmallGemm& gemm, Index row, Index col) {
  multiply_tile<kRows, kVectors>(gemm, row, col,
                                 [&](Index k) { return gemm.right + k * gemm.right_stride + col; });
}

// The columns from `col` on, by the widest tiles that fit.
template <int kVectors = kTileVectors>
void multiply_small(const SmallGemm& gemm, Index rows, Index cols, Index col = 0) {
  static constexpr decltype(&plain_tile<1, 1>) kTiles[kTileRows] = {
      plain_tile<1, kVectors>, plain_tile<2, kVectors>, plain_tile<3, kVectors>,
      plain_tile<4, kVectors>, plain_tile<5, kVectors>, plain_tile<6, kVectors>};
  for (; col + (kVectors - 1) * kLanes < cols; col += kVectors * kLanes) {
    for (Index row = 0; row < rows; row += kTileRows)
      kTiles[HWY_MIN(kTileRows, rows - row) - 1](gemm, row, col);
  }
  if constexpr (kVectors > 1) multiply_small<kVectors - 1>(gemm, rows, cols, col);
}

// Each round parts the even lanes of two vectors from the odd ones.
template <Index kRounds = kLanes>
HWY_INLINE void transpose([[maybe_unused]] Vector (&v)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kRounds > 1) {
    Vector next[kLanes];
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kFloats, v[2 * i + 1], v[2 * i]);
      next[kLanes / 2 + i] = hn::ConcatOdd(kFloats, v[2 * i + 1], v[2 * i]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < kLanes; ++i) v[i] = next[i];
    transpose<kRounds / 2>(v);
  }
#endif
}

// The same columns of a strip's slots.
template <typename T>
struct Strip {
  const T* const* slots;
  Index column;
};

// Calls body(i, vector) for each element i of a head, in order, with that of kLanes keys. `next` is
// prefetched.
template <typename T, typename Body>
HWY_INLINE void for_each_element(Strip<T> strip, Strip<T> next, Index key, Index size, const Body& body) {
  for (Index i = 0, fetched = 0; i < size; i += kLanes) {
    // An equal share of the prefetches in each round.
    for (; fetched * size < HWY_MIN(i + kLanes, size) * kLanes; ++fetched) {
      for (Index line = 0; line < size; line += 64 / sizeof(T))
        __builtin_prefetch(next.slots[key + fetched] + next.column + line, 0, 2);
    }
    Vector v[kLanes];
    if (HWY_LIKELY(i + kLanes <= size)) {
#pragma GCC unroll 16
      for (Index k = 0; k < kLanes; ++k) v[k] = load(strip.slots[key + k] + strip.column + i);
    } else {
      float tails[kLanes][kLanes];
      for (Index k = 0; k < kLanes; ++k)
        store(load(strip.slots[key + k] + strip.column + i, size - i), tails[k]);
#pragma GCC unroll 16
      for (Index k = 0; k < kLanes; ++k) v[k] = load(tails[k]);
    }
    transpose(v);
#pragma GCC unroll 16
    for (Index k = 0; k < kLanes; ++k) body(i + k, v[k]);
  }
}

// Into [size, padded][kKeyStrip].
template <typename T>
void gather_keys(Strip<T> strip, Strip<T> next, Index count, Index size, float* target) {
  for (Index key = 0; key < count; key += kLanes) {
    for_each_element(strip, next, key, size,
                     [=](Index i, Vector keys) HWY_ATTR { store(keys, target + i * kKeyStrip + key); });
  }
}

// As gather_keys() and multiply_small(), for a few rows. Their padding is 0.
template <typename T, int kRows = kRowsInPlace>
void score_in_place(Strip<T> strip, Strip<T> next, const SmallGemm& gemm, Index rows, Index count) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return score_in_place<T, kRows - 1>(strip, next, gemm, rows, count);
  }
  for (Index key = 0; key < count; key += kLanes) {
    Vector sums[kRows];
#pragma GCC unroll 4
    for (Vector& sum : sums) sum = splat(0);
    for_each_element(strip, next, key, gemm.depth, [&](Index i, Vector keys) HWY_ATTR {
#pragma GCC unroll 4
      for (Index r = 0; r < kRows; ++r)
        sums[r] = hn::MulAdd(splat(gemm.left[r * gemm.left_stride + i]), keys, sums[r]);
    });
#pragma GCC unroll 4
    for (Index r = 0; r < kRows; ++r) store(sums[r], gemm.output + r * gemm.output_stride + key);
  }
}

// Into [count][stride].
template <typename T>
void gather_values(Strip<T> strip, Strip<T> next, Index count, Index size, float* target, Index stride) {
  for (Index key = 0; key < count; ++key, target += stride) {
    const T* values = strip.slots[key] + strip.column;
    const T* upcoming = next.slots[key] + next.column;
    for_each_vector(size, [&](Index i, Index lanes) HWY_ATTR {
      store(load(values + i, lanes), target + i);
      __builtin_prefetch(upcoming + i, 0, 2);
    });
  }
}

// As gather_values() and multiply_small(), for the rows of one tile. The fetching then overlaps the products.
template <typename T, int kRows = kTileRows>
void mix_in_place(Strip<T> strip, Strip<T> next, const SmallGemm& gemm, Index rows, Index size) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return mix_in_place<T, kRows - 1>(strip, next, gemm, rows, size);
  }
  for (Index col = 0; col < size; col += kTileVectors * kLanes) {
    multiply_tile<kRows, kTileVectors>(gemm, 0, col, [=](Index key) {
      for (Index i = 0; i < kTileVectors * kLanes; i += 64 / sizeof(T))
        __builtin_prefetch(next.slots[key] + next.column + col + i, 0, 2);
      return strip.slots[key] + strip.column + col;
    });
  }
}

class FlashAttention {
 public:
  FlashAttention(const ops::Attention& op, const FlashTask& task, float* scratch)
      : op_(op),
        rule_(*op.rule),
        task_(task),
        head_rows_(task.queries * task.members),
        rows_(task.kv_heads * head_rows_),
        position_(task.span->keys - task.span->queries + task.first_query),
        size_(rule_.head_size),
        stride_(partial_floats(rule_)),
        strip_(scratch),
        queries_(strip_ + kKeyStrip * stride_),
        partials_(queries_ + rows_ * stride_),
        totals_(partials_ + rows_ * stride_),
        scores_(totals_ + rows_ * stride_) {}

  void attend() const {
    scale_queries();
    const auto [first, last] = key_blocks(rule_, task_);
    clear(totals_);
    for (Index block = first; block < last; ++block) {
      compute(block, partials_);
      merge(partials_);
    }
    finish();
  }

  void attend_block(Index block, float* partials) const {
    scale_queries();
    compute(block, partials);
  }

  void merge_blocks(const float* partials) const {
    const auto [first, last] = key_blocks(rule_, task_);
    clear(totals_);
    for (Index block = first; block < last; ++block, partials += rows_ * stride_) merge(partials);
    finish();
  }

 private:
  // A partial result is the weighted sum of the values, and ends with these.
  Index top_place() const { return stride_ - 2; }
  Index sum_place() const { return stride_ - 1; }

  // Calls body(row, query, head) for each row.
  template <typename Body>
  HWY_INLINE void for_each_row(const Body& body) const {
    const Index group = rule_.heads / rule_.kv_heads;
    Index row = 0;
    for (Index kv_head = task_.first_kv_head; kv_head < task_.first_kv_head + task_.kv_heads; ++kv_head) {
      for (Index query = 0; query < task_.queries; ++query) {
        for (Index member = 0; member < task_.members; ++member)
          body(row++, query, kv_head * group + task_.first_member + member);
      }
    }
  }
  float* head_of(const Tensor& tensor, Index query, Index head) const {
    return tensor.as<float>() + (task_.span->first_query + task_.first_query + query) * tensor.stride +
           head * size_;
  }
  Index first_key(Index query) const {
    return rule_.window > 0 ? HWY_MAX(0, position_ + query + 1 - rule_.window) : 0;
  }
  Index last_key(Index query) const { return rule_.causal ? position_ + query + 1 : task_.span->keys; }

  void scale_queries() const {
    for_each_row([&](Index row, Index query, Index head) HWY_ATTR {
      const float* values = head_of(op_.queries, query, head);
      for_each_vector(size_, [&](Index i, Index lanes) HWY_ATTR {
        store(load(values + i, lanes) * splat(rule_.scale), queries_ + row * stride_ + i);
      });
    });
  }

  void clear(float* partials) const {
    std::fill_n(partials, rows_ * stride_, 0.0F);
    for (Index row = 0; row < rows_; ++row) partials[row * stride_ + top_place()] = -INFINITY;
  }

  void compute(Index block, float* partials) const {
    clear(partials);
    if (op_.kv.dtype == DType::kFloat16) return compute_as<hwy::float16_t>(block * kKeyBlock, partials);
    compute_as<float>(block * kKeyBlock, partials);
  }

  // Below, keys count from the block's `start`.
  template <typename T>
  void compute_as(Index start, float* partials) const {
    const Index seen_first = first_key(0) - start;
    const Index seen_last = last_key(task_.queries - 1) - start;
    const Index first = HWY_MAX(seen_first, 0) / kKeyStrip * kKeyStrip;
    const Index last = HWY_MIN(seen_last, kKeyBlock);
    const Index end = round_up(last, kKeyStrip);
    // A key that no row sees may have no slot, so a neighbour stands in for it.
    const T* slots[kKeyBlock + kKeyStrip];
    for (Index key = first; key < end + kKeyStrip; ++key) {
      const Index seen = start + std::clamp(key, seen_first, seen_last - 1);
      slots[key] = op_.kv.as<T>() + ops::key_row(*op_.layout, *task_.span, seen) * op_.kv.stride;
    }
    const Index keys_column = task_.first_kv_head * size_;
    const Index values_column = keys_column + rule_.kv_heads * size_;
    // Calls body(strip, next, key, count, row, rows) for each strip and key head, with the rows that see some
    // of it.
    const auto for_each_strip = [&](Index column, Strip<T> afterwards, const auto& body) HWY_ATTR {
      for (Index key = first; key < last; key += kKeyStrip) {
        const Index count = HWY_MIN(kKeyStrip, last - key);
        const Index distance = start + key - position_;
        const Index first_query = rule_.causal ? HWY_MAX(distance, 0) : 0;
        const Index last_query =
            rule_.window > 0 ? HWY_MIN(distance + count - 1 + rule_.window, task_.queries) : task_.queries;
        for (Index head = 0; head < task_.kv_heads; ++head) {
          const Strip<T> strip{slots + key, column + head * size_};
          Strip<T> next{strip.slots, strip.column + size_};
          if (head + 1 == task_.kv_heads)
            next = key + kKeyStrip < last ? Strip<T>{slots + key + kKeyStrip, column} : afterwards;
          body(strip, next, key, count, head * head_rows_ + first_query * task_.members,
               (last_query - first_query) * task_.members);
        }
      }
    };
    for_each_strip(
        keys_column, {slots + first, values_column},
        [&](Strip<T> strip, Strip<T> next, Index key, Index count, Index row, Index rows) HWY_ATTR {
          const SmallGemm gemm{queries_ + row * stride_,           stride_,      strip_, kKeyStrip,
                               scores_ + row * kScoreStride + key, kScoreStride, size_,  false};
          if (rows <= kRowsInPlace) return score_in_place(strip, next, gemm, rows, count);
          gather_keys(strip, next, count, size_, strip_);
          multiply_small(gemm, rows, count);
        });
    for_each_row([&](Index row, Index query, Index head) HWY_ATTR {
      const Index from = HWY_MAX(first_key(query) - start, 0);
      const Index to = HWY_MIN(last_key(query) - start, kKeyBlock);
      if (from >= to) return;
      float* scores = scores_ + row * kScoreStride;
      if (rule_.cap != 0) simd::soft_cap(scores + from, to - from, rule_.cap);
      for (Index key = from; rule_.bias && key < to; ++key) {
        const int bucket = rule_.bias.bucket(static_cast<int>(start + key - position_ - query));
        scores[key] += rule_.bias.values.as<float>()[bucket * rule_.heads + head];
      }
      softmax(scores, from, to, partials + row * stride_);
    });
    for_each_strip(
        values_column, {slots + end, keys_column},
        [&](Strip<T> strip, Strip<T> next, Index key, Index count, Index row, Index rows) HWY_ATTR {
          const Index stride = round_up(size_, kLanes);
          const SmallGemm gemm{scores_ + row * kScoreStride + key, kScoreStride, strip_, stride,
                               partials + row * stride_,           stride_,      count,  true};
          if (rows <= kTileRows && size_ % (kTileVectors * kLanes) == 0)
            return mix_in_place(strip, next, gemm, rows, size_);
          gather_values(strip, next, count, size_, strip_, stride);
          multiply_small(gemm, rows, size_);
        });
  }

  // Turns the scores [from, to) into weights, and the rest of their strips into 0.
  HWY_INLINE void softmax(float* scores, Index from, Index to, float* partial) const {
    float* const first = scores + from / kKeyStrip * kKeyStrip;
    float* const last = scores + round_up(to, kKeyStrip);
    const auto mask = [&](float value) {
      std::fill(first, scores + from, value);
      std::fill(scores + to, last, value);
    };
    mask(-INFINITY);
    Vector tops[2] = {splat(-INFINITY), splat(-INFINITY)};
    for (const float* score = first; score < last; score += 2 * kLanes) {
      tops[0] = larger(tops[0], load(score));
      tops[1] = larger(tops[1], load(score + kLanes));
    }
    const Vector top = hn::MaxOfLanes(kFloats, larger(tops[0], tops[1]));
    Vector sum = splat(0);
#pragma GCC unroll 4
    for (float* score = first; score < last; score += kLanes) {
      const Vector weight = attention_weight(load(score) - top);
      store(weight, score);
      sum = sum + weight;
    }
    mask(0);
    partial[top_place()] = hn::GetLane(top);
    partial[sum_place()] = sum_of(sum);
  }

  void merge(const float* partial) const {
    for (float* total = totals_; total < totals_ + rows_ * stride_; total += stride_, partial += stride_) {
      if (partial[sum_place()] == 0) continue;
      const Vector old_top = splat(total[top_place()]);
      const Vector new_top = splat(partial[top_place()]);
      const Vector lesser = attention_weight(hn::Neg(hn::Abs(new_top - old_top)));
      const Vector old_weight = hn::IfThenElse(new_top > old_top, lesser, splat(1));
      const Vector new_weight = hn::IfThenElse(new_top > old_top, splat(1), lesser);
      for (Index i = 0; i < size_; i += kLanes)
        store(hn::MulAdd(load(partial + i), new_weight, load(total + i) * old_weight), total + i);
      total[top_place()] = hn::GetLane(larger(old_top, new_top));
      total[sum_place()] =
          total[sum_place()] * hn::GetLane(old_weight) + partial[sum_place()] * hn::GetLane(new_weight);
    }
  }

  void finish() const {
    for_each_row([&](Index row, Index query, Index head) HWY_ATTR {
      const float* total = totals_ + row * stride_;
      const Vector inverse = splat(1 / total[sum_place()]);
      float* output = head_of(op_.output, query, head);
      for_each_vector(
          size_, [&](Index i, Index lanes) HWY_ATTR { store(load(total + i) * inverse, output + i, lanes); });
    });
  }

  const ops::Attention& op_;
  const ops::AttentionRule& rule_;
  const FlashTask& task_;
  Index head_rows_;  // Of one key head.
  Index rows_;
  Index position_;  // Of the first query.
  Index size_;
  Index stride_;  // Of the rows of the next four.
  float* strip_;
  float* queries_;
  float* partials_;
  float* totals_;
  float* scores_;  // [rows_, kScoreStride].
};

void attend_task(const ops::Attention& op, const FlashTask& task, float* scratch) {
  FlashAttention(op, task, scratch).attend();
}
void attend_block(const ops::Attention& op, const FlashTask& task, Index block, float* partials,
                  float* scratch) {
  FlashAttention(op, task, scratch).attend_block(block, partials);
}
void merge_blocks(const ops::Attention& op, const FlashTask& task, const float* partials, float* scratch) {
  FlashAttention(op, task, scratch).merge_blocks(partials);
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(attend_task);
void attend(const ops::Attention& op, const FlashTask& task, float* scratch) {
  HWY_DYNAMIC_DISPATCH(attend_task)(op, task, scratch);
}

HWY_EXPORT(attend_block);
void attend_block(const ops::Attention& op, const FlashTask& task, Index block, float* partials,
                  float* scratch) {
  HWY_DYNAMIC_DISPATCH(attend_block)(op, task, block, partials, scratch);
}

HWY_EXPORT(merge_blocks);
void merge_blocks(const ops::Attention& op, const FlashTask& task, const float* partials, float* scratch) {
  HWY_DYNAMIC_DISPATCH(merge_blocks)(op, task, partials, scratch);
}

}  // namespace tolka::cpu::simd
#endif
