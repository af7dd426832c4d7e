#include "ops/embed.h"

#include "core/error.h"
#include "ops/training/tape.h"

namespace tolka::ops {

Tensor embed(Backend& backend, const Embedding& embedding, const Tensor& tokens, const Tensor& positions) {
  require(tokens.rows == positions.rows, "embed: {} tokens, but {} positions", tokens.rows, positions.rows);
  const Embed op{&embedding, tokens, positions,
                 backend.temporary(tokens.rows, embedding.tokens->inputs, DType::kFloat32)};
  submit(backend, op);
  return op.output;
}

void reference(const Embed& op) {
  const Embedding& embedding = *op.embedding;
  for (Index row = 0; row < op.output.rows; ++row) {
    for (Index col = 0; col < op.output.cols; ++col) {
      const int token = op.tokens.as<int>()[row];
      float value =
          token != kZeroEmbedding ? embedding.tokens->matrix.row<float>(token)[col] * embedding.scale : 0;
      if (embedding.positions) value += embedding.positions.row<float>(op.positions.as<int>()[row])[col];
      op.output.row<float>(row)[col] = value;
    }
  }
}

void reference(const EmbedBackward& op) {
  for (Index row = 0; row < op.output_gradient.rows; ++row) {
    const int index = op.indices.as<int>()[row];
    if (index == op.frozen || index == kZeroEmbedding) continue;
    const auto* gradient = op.output_gradient.row<float>(row);
    auto* sums = op.table_gradient.row<float>(index);
    for (Index col = 0; col < op.output_gradient.cols; ++col) sums[col] += op.scale * gradient[col];
  }
}

}  // namespace tolka::ops
