#pragma once

#include "core/dtype.h"
#include "ops/records.h"

namespace tolka::model {

enum class NormPlace { kBeforeSublayer, kAfterResidual };

enum class Positions {
  kSinusoidal,    // Added to the embeddings: sines in the first half of the width, cosines in the second.
  kLearned,       // Added to the embeddings, from a table of each stack's own.
  kRelativeBias,  // T5's: a learned bias on self-attention scores, shared by a stack's layers.
};

struct StackConfig {
  int layers = 0;
  int heads = 1;
  int key_heads = 1;
  int head_size = 0;
  int hidden_width = 0;  // Of the feed-forward network.
  int vocabulary = 0;
};

// Everything that tells one family or size of Transformer from another.
struct Config {
  int width = 0;
  StackConfig encoder;  // With no layers, the decoder has no cross-attention.
  StackConfig decoder;
  int max_positions = 0;  // Of a source, and of a target.

  ops::NormKind norm = ops::NormKind::kLayer;
  NormPlace norm_place = NormPlace::kAfterResidual;
  float norm_epsilon = 1e-5F;
  ops::Activation activation = ops::Activation::kRelu;
  bool gated = false;
  bool biases = true;  // In the layers' products and norms.

  Positions positions = Positions::kSinusoidal;
  int relative_buckets = 0;
  int relative_reach = 0;  // The distance from which on all share the last bucket.

  float embedding_scale = 1;
  bool scale_attention = true;  // By 1 / sqrt(head size).
  float output_scale = 1;       // Of the decoder's last state.
  bool output_bias = false;
  bool share_embeddings = true;  // The encoder uses the decoder's table.
  bool tie_output = true;        // So does the output layer.
};

}  // namespace tolka::model
