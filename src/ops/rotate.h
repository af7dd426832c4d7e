#pragma once

#include "ops/backend.h"

namespace tolka::ops {

// What is done to queries and keys before self-attention. Either part may be absent.
struct Rotation {
  int heads = 1;
  int key_heads = 1;
  int head_size = 0;
  // float32 [head_size, 1]: first, each head gets an RMS norm with these gains.
  Tensor query_gain;
  Tensor key_gain;
  float epsilon = 0;
  // float32 [head_size / 2, 1]: then elements i and i + head_size / 2 turn by the position times the i-th.
  // That product is rounded to float32, as it was when the models were trained.
  Tensor frequencies;

  explicit operator bool() const { return query_gain || frequencies; }
};

// In place.
struct Rotate {
  const Rotation* rotation = nullptr;
  Tensor values;     // In the activation type. A row starts with its queries, then its keys.
  Tensor positions;  // int32 [rows, 1].
};

void rotate(Backend& backend, const Rotation& rotation, const Tensor& values, const Tensor& positions);

// One row, on the host.
void reference(const Rotate& op, Index row);
void reference(const Rotate& op);

}  // namespace tolka::ops
