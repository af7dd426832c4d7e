#pragma once

#include "ops/align_rules.h"
#include "ops/attention.h"

namespace tolka::ops {

// The probabilities of attention with no mask and no bias, averaged over the first `heads` heads.
struct Align {
  const AttentionRule* rule = nullptr;
  const AttentionLayout* layout = nullptr;
  Tensor queries;
  Tensor kv;
  int heads = 1;
  Tensor output;  // float32 [rows, max_keys]. Only each query's own keys are written.
};

// The keys that each query should attend to. A row's loss is the mean over its links of -log(probability +
// kLeastAttention), and 0 if it has none.
struct AlignmentLoss {
  Tensor starts;  // int32 [rows + 1, 1]: a row's links are those from its start up to the next row's.
  Tensor links;   // int32: keys, counted from the span's first. A row's do not fall.
  float gradient_scale = 1;
  Tensor losses;  // float32 [rows, 1].
};

// Guided alignment: the loss, and its gradient times the scale.
struct AlignBackward {
  Align forward;  // As it was run, with one head and no slots. Its output is overwritten.
  AlignmentLoss loss;
  Tensor query_gradient;  // Both are added to.
  Tensor kv_gradient;
};

constexpr int kMaxAlignedHeads = 256;

void align(Backend& backend, const Align& op);

// One query, on the host. `kv` may be of any floating-point type.
void reference(const Align& op, const AttentionSpan& span, int query);
void reference(const Align& op);
// One span.
void reference(const AlignBackward& op, const AttentionSpan& span);
void reference(const AlignBackward& op);

}  // namespace tolka::ops
