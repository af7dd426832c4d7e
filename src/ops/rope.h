#pragma once

#include "ops/backend.h"

namespace tolka::ops {

// QK norm and RoPE, which queries and keys go through before self-attention. Either may be absent.
struct RopeParameters {
  int heads = 1;
  int kv_heads = 1;
  int head_size = 0;
  // float32 [head_size, 1]: first, each head gets an RMSNorm with these gains.
  Tensor query_gain;
  Tensor key_gain;
  float epsilon = 0;
  // float32 [head_size / 2, 1]: then elements i and i + head_size / 2 are rotated by the position times the
  // i-th. That product is rounded to float32, as it was when the models were trained.
  Tensor frequencies;

  explicit operator bool() const { return query_gain || frequencies; }
};

// In place.
struct Rope {
  static constexpr const char* kName = "RoPE";

  const RopeParameters* rope = nullptr;
  Tensor values;     // In the activation type. A row starts with its queries, then its keys.
  Tensor positions;  // int32 [rows, 1].
};

void apply_rope(Backend& backend, const RopeParameters& rope, const Tensor& values, const Tensor& positions);

// One row, on the host.
void reference(const Rope& op, Index row);
void reference(const Rope& op);

}  // namespace tolka::ops
