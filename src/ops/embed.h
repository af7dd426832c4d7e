#pragma once

#include "ops/backend.h"
#include "ops/records.h"

namespace tolka::ops {

struct Embedding {
  const Weights* tokens = nullptr;  // Its bias plays no part.
  float scale = 1;                  // Multiplies the token's vector.
  Tensor positions;                 // Optional: float32 [positions, width], added after scaling.
};

struct Embed {
  const Embedding* embedding = nullptr;
  Tensor tokens;     // int32 [rows, 1], each within the table or kZeroEmbedding.
  Tensor positions;  // int32 [rows, 1].
  Tensor output;     // float32 [rows, width].
};

// table_gradient[indices[i]] += scale * output_gradient[i], for the tokens' table or the positions'.
struct EmbedBackward {
  Tensor output_gradient;  // float32 [rows, width].
  Tensor indices;          // int32 [rows, 1].
  float scale = 1;
  int frozen = -1;  // An index that is left out.
  Tensor table_gradient;
};

Tensor embed(Backend& backend, const Embedding& embedding, const Tensor& tokens, const Tensor& positions);

void reference(const Embed& op);
void reference(const EmbedBackward& op);

}  // namespace tolka::ops
