#pragma once

#include <algorithm>

#include "ops/dropout.h"
#include "ops/records.h"

namespace tolka::ops {

constexpr int kMinHeadSize = 4;
constexpr int kMaxHeadSize = 256;

// Added to a score: values[buckets[clamp(key position - query position, -reach, reach) + reach], head].
struct RelativeBias {
  Tensor values;   // float32 [buckets, heads].
  Tensor buckets;  // int32 [2 * reach + 1, 1].

  explicit operator bool() const { return static_cast<bool>(values); }
  int reach() const { return static_cast<int>(buckets.rows / 2); }
  // For back ends that read the buckets on the host.
  int bucket(int distance) const {
    return buckets.as<int>()[std::clamp(distance, -reach(), reach()) + reach()];
  }
};

// How a layer attends: the same for every batch.
struct AttentionRule {
  int heads = 1;
  int kv_heads = 1;  // GQA: each serves heads / kv_heads consecutive query heads.
  int head_size = kMinHeadSize;
  float scale = 1;  // Multiplies the products of queries and keys.
  bool causal = false;
  int window = 0;  // If positive, a causal query sees only this many keys, its own included.
  RelativeBias bias;
  float cap = 0;               // If not 0, the soft cap of each score, before its bias.
  bool long_contexts = false;  // A hint that few of the queries see few keys, as in a language model.
};

// Where one batch's sequences lie. It is written before the pass's first op, since a GPU reads it early.
struct AttentionLayout {
  Tensor spans;         // AttentionSpan records.
  Tensor slots;         // Optional, int32: the slot table of a paged KV cache. Key j of a span is in row
                        // slots[first_key + j], not in first_key + j.
  int max_queries = 1;  // No span has more.
  int max_keys = 1;
  // Optional, beside decoding rows: chunks of prompts. They go first, in an op of their own, so that each
  // kind gets its best kernel and a prompt's last token can decode in the same pass.
  const AttentionLayout* chunks = nullptr;
};

struct Attention {
  const AttentionRule* rule = nullptr;
  const AttentionLayout* layout = nullptr;
  Tensor queries;  // [rows, heads * head_size].
  Tensor kv;       // [any, 2 * kv_heads * head_size]: a position's keys, then its values.
  Tensor new_kv;   // Optional: the queries' own keys and values, to be stored in `kv` first.
  Tensor output;   // Like the queries. Rows outside every span are left undefined; those with no keys are 0.
  Tensor logsumexp;  // Optional: float32 [rows, heads], each softmax's log-sum-exp, which the backward pass
                     // needs.
  Dropout dropout = {};  // Of the probabilities, by attention_column(). It needs `logsumexp`.
};

// Each row of `kv` belongs to at most one span. Rows outside every span are left undefined.
struct AttentionBackward {
  Attention forward;  // As it was run, with `logsumexp`, and with neither slots nor `new_kv`.
  Tensor output_gradient;
  Tensor query_gradient;
  Tensor kv_gradient;
  Tensor bias_gradient;  // Of the relative bias, if there is one. It is added to.
};

// The optional `rope` comes first. Its values are the queries, followed by their own keys.
Tensor attention(Backend& backend, const AttentionRule& rule, const AttentionLayout& layout,
                 const Tensor& queries, const Tensor& kv, const Tensor& new_kv = {},
                 const Rope* rope = nullptr);

// For back ends that read the layout on the host.
inline Index key_row(const AttentionLayout& layout, const AttentionSpan& span, Index key) {
  return layout.slots ? layout.slots.as<int>()[span.first_key + key] : span.first_key + key;
}

// The keys [first, last) that the query at `position` sees.
std::pair<int, int> visible_keys(const AttentionRule& rule, const AttentionSpan& span, int position);

void reference(const Attention& op);
void reference(const AttentionBackward& op);

}  // namespace tolka::ops
