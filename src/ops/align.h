#pragma once

#include "ops/attention.h"

namespace tolka::ops {

// The probabilities of attention with no mask and no bias, averaged over the first `heads` heads.
struct Align {
  const AttentionRule* rule = nullptr;
  const AttentionLayout* layout = nullptr;
  Tensor queries;
  Tensor memory;
  int heads = 1;
  Tensor output;  // float32 [rows, max_keys]. Only each query's own keys are written.
};

constexpr int kMaxAlignedHeads = 256;

void align(Backend& backend, const Align& op);

// One query, on the host. The memory may be of any floating-point type.
void reference(const Align& op, const AttentionSpan& span, int query);
void reference(const Align& op);

}  // namespace tolka::ops
