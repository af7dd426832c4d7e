#pragma once

#include "ops/backend.h"

namespace tolka::ops {

struct Embedding {
  const Weights* tokens = nullptr;  // Its bias plays no part.
  float scale = 1;                  // Multiplies the token's vector.
  Tensor positions;                 // Optional: float32 [positions, width], added after scaling.
};

struct Embed {
  const Embedding* embedding = nullptr;
  Tensor tokens;     // int32 [rows, 1], each within the table.
  Tensor positions;  // Likewise.
  Tensor output;     // float32 [rows, width].
};

Tensor embed(Backend& backend, const Embedding& embedding, const Tensor& tokens, const Tensor& positions);

void reference(const Embed& op);

}  // namespace tolka::ops
