#pragma once

#include "ops/attention.h"

namespace tolka::ops {

// Row i of the output is the pooling of the rows of span i's queries. A value that is not a number is never
// hidden by the maximum.
struct Pool {
  Pooling pooling = Pooling::kMean;
  Tensor spans;   // AttentionSpans, each with at least one query.
  Tensor states;  // float32 [any, width].
  Tensor output;  // float32 [spans, width].
};

// float32 [spans, poolings * width]: the poolings' vectors, side by side.
Tensor pool(Backend& backend, const std::vector<Pooling>& poolings, const Tensor& spans,
            const Tensor& states);

void reference(const Pool& op);

}  // namespace tolka::ops
