// What COMET does between its encoder and its small network.
#pragma once

#include "ops/attention.h"

namespace tolka::ops {

// Adds a layer's share to each text's vector: `weight` times the mean of its span's states, or the first of
// them.
struct AddPooled {
  Pooling pooling = Pooling::kMean;  // Or kFirst.
  float weight = 1;
  bool standardizes = false;  // First, a span's values get a mean of 0 and a variance of 1, all together.
  Tensor spans;               // AttentionSpans, each with at least one query.
  Tensor states;              // float32 [any, width].
  Tensor vectors;             // float32 [spans, width].
};

// A row of features for each Triple, from the vectors t, s and r of its texts. By the output's width that is
// (t), or (t, s, t * s, |t - s|), or (t, r, t * r, |t - r|, t * s, |t - s|).
struct JoinVectors {
  Tensor vectors;  // float32 [texts, width].
  Tensor triples;
  Tensor output;  // [triples, 1, 4 or 6 times the width], in the activation type.
};

void reference(const AddPooled& op);
void reference(const JoinVectors& op);

}  // namespace tolka::ops
