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
  // float32 [n, 1], with n up to head_size / 2: then elements i and i + n are rotated by the position times
  // the i-th. That product is rounded to float32, as it was when the models were trained.
  Tensor frequencies;
  Tensor long_frequencies = {};  // In their place, at positions with kLongPosition.
  float factor = 1;              // Multiplies the rotated elements.
  bool norms_last = false;       // The norm follows the rotation.

  int rotary_size() const { return frequencies ? 2 * static_cast<int>(frequencies.rows) : head_size; }
  bool is_plain() const {
    return rotary_size() == head_size && !long_frequencies && factor == 1 && !norms_last;
  }

  explicit operator bool() const { return query_gain || frequencies; }
};

// In place.
struct Rope {
  const RopeParameters* rope = nullptr;
  Tensor values;     // In the activation type. A row starts with its queries, then its keys.
  Tensor positions;  // int32 [rows, 1].
};

// In place too.
struct RopeBackward {
  Rope forward;     // With its values as they were before it. They are needed only for QK norm.
  Tensor gradient;  // In the activation type.
  // Optional, and added to.
  Tensor query_gain_gradient;
  Tensor key_gain_gradient;
};

void apply_rope(Backend& backend, const RopeParameters& rope, const Tensor& values, const Tensor& positions);

// One row, on the host.
void reference(const Rope& op, Index row);
void reference(const Rope& op);
// Some rows. It adds the gradients of both gains to `gain_sums`, float32 [2 * head_size].
void reference(const RopeBackward& op, Index first_row, Index last_row, float* gain_sums);
void reference(const RopeBackward& op);

}  // namespace tolka::ops
