#pragma once

#include "cpu/backend.h"
#include "ops/attention.h"

namespace tolka::cpu {

constexpr int kFewKeys = 48;

// How many of a span's first queries go one at a time, by simd/attention.cc. They see at most kFewKeys keys.
// That kernel has another order of sums, so where queries may come in chunks, the choice rests on each one's
// keys alone.
inline int short_queries(const ops::Attention& op, const ops::AttentionSpan& span) {
  constexpr int kFewestKeys = 8;
  constexpr int kManyQueries = 16;
  const ops::AttentionRule& rule = *op.rule;
  if (rule.long_contexts && rule.causal) return 0;  // A chunk that took both kernels would gather twice.
  // Flash attention pays sooner where heads or an encoder's queries share the gathering of keys.
  const bool shares_keys =
      rule.heads > rule.kv_heads || (!rule.causal && !op.layout->slots && span.queries >= kManyQueries);
  const int few = shares_keys || rule.head_size > 64 ? kFewestKeys : kFewKeys;
  if (span.keys <= few || (rule.window > 0 && rule.window <= few)) return span.queries;
  return rule.causal ? std::max(few - (span.keys - span.queries), 0) : 0;
}

// For all other queries. Their new keys and values are already stored.
void flash_attention(CpuBackend& backend, const ops::Attention& op);

}  // namespace tolka::cpu
