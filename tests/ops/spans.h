#pragma once

#include "ops/attention.h"

namespace tolka::testing {

// Spans of the given numbers of queries and keys, laid end to end.
struct PackedSpans {
  PackedSpans(ops::Backend& backend, const std::vector<std::pair<int, int>>& sizes) {
    std::vector<ops::AttentionSpan> spans;
    for (const auto& [queries, keys] : sizes) {
      spans.push_back({rows, queries, slots, keys});
      rows += queries;
      slots += keys;
      layout.max_queries = std::max(layout.max_queries, queries);
      layout.max_keys = std::max(layout.max_keys, keys);
    }
    layout.spans = backend.constant(spans);
  }

  ops::AttentionLayout layout;
  int rows = 0;
  int slots = 0;
};

}  // namespace tolka::testing
