#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/dtype.h"
#include "ops/records.h"

namespace tolka::model {

enum class NormPlace { kBeforeSublayer, kAfterResidual };

enum class Positions {
  kSinusoidal,    // Added to the embeddings: sines in the first half of the width, cosines in the second.
  kLearned,       // Added to the embeddings, from a table of each stack's own.
  kRelativeBias,  // T5's: a learned bias on self-attention scores, shared by a stack's layers.
  kRope,          // RoPE: self-attention's queries and keys are rotated.
};

// With m frequencies, the k-th is 10000 ^ (-k / m).
struct Sinusoids {
  bool reach_slowest = false;  // The divisor is m - 1, as in Marian and fairseq.
  int first_position = 0;      // That of the first token.
};

// Rotary position embeddings (RoPE): a head's elements i and i + size / 2 are rotated together, at the
// frequency base ^ (-2 i / size).
struct RopeConfig {
  float base = 10000;
  float scaling_factor = 1;  // Divides the frequencies.
  // If not 0, Llama 3's rule: over this many positions, a frequency that makes fewer than `low_freq_factor`
  // turns is scaled, one that makes more than `high_freq_factor` is not, and those between are blended.
  int original_max_positions = 0;
  float low_freq_factor = 1;
  float high_freq_factor = 4;
  int rotary_size = 0;  // If not 0, partial RoPE: only this many of a head's first elements are rotated.
  std::vector<float> divisors = {};  // Optional, of each frequency, as in YaRN.
  // LongRoPE: in place of those, at every position of a sequence that is longer than `short_positions`.
  std::vector<float> long_divisors = {};
  int short_positions = 0;
  float attention_factor = 1;  // Multiplies the rotated elements.
};

struct StackConfig {
  int layers = 0;
  int heads = 1;
  int kv_heads = 1;  // Fewer than `heads` is grouped-query attention (GQA).
  int head_size = 0;
  int hidden_width = 0;  // Of the feed-forward network.
  int vocabulary = 0;
};

// LoRA: each matrix of a layer, "NAME.weight", is frozen, and "NAME.lora_b" x "NAME.lora_a" is added to it.
struct LoraConfig {
  int rank = 0;  // 0 for none.
  // Stacked matrices have only the first one's lora_a, since their family stores them as one.
  bool shares_inputs = false;
};

// The kinds of learned metric.
enum class EstimatorKind {
  kNone,
  kRegression,     // COMET: the translation, its source and a reference are encoded apart.
  kReferenceless,  // The same without the reference.
  kUnified,        // CometKiwi and UniTE: they are encoded as one text.
  kMetricx,        // An mT5, one of whose first logits is the score. It has none of the other settings.
};

// The network's layers are "estimator.0" and so on, with a tanh between them.
struct EstimatorConfig {
  EstimatorKind kind = EstimatorKind::kNone;
  std::vector<float> layer_weights = {};  // Of each encoder layer's input, and of the last one's output.
  bool standardizes = false;              // This and the next are as in ops::AddPooled.
  ops::Pooling pooling = ops::Pooling::kMean;
  std::vector<int> hidden_widths = {};
  bool ends_with_sigmoid = false;
  bool reads_source = true;  // For kUnified.
  bool reads_reference = true;

  bool is_comet() const { return kind != EstimatorKind::kNone && kind != EstimatorKind::kMetricx; }
};

inline bool are_hidden_widths(const std::vector<int>& widths) {
  return !widths.empty() && widths.size() <= 8 && *std::min_element(widths.begin(), widths.end()) > 0;
}

// All that one layer is built from, but for its sizes.
struct LayerConfig {
  bool causal = false;
  int window = 0;
  RopeConfig rope;
  bool output_norms = false;
  bool recurrent = false;
  bool cross_attends = false;
  int aligned_heads = 0;  // In the layer that alignments come from.
  ops::Activation activation = ops::Activation::kRelu;
  bool gated = false;
};

// Everything that tells one family or size of Transformer from another. parameters.cc names the parameters
// that each setting brings.
struct Config {
  int width = 0;
  StackConfig encoder;    // With no layers, the decoder has no cross-attention.
  StackConfig decoder;    // With no layers, the model only encodes.
  int max_positions = 0;  // Of a source, and of a target.

  ops::NormKind norm = ops::NormKind::kLayer;
  NormPlace norm_place = NormPlace::kAfterResidual;
  float norm_epsilon = 1e-5F;
  ops::Activation activation = ops::Activation::kRelu;
  bool gated = false;  // SwiGLU with kSwish, and GeGLU with a GELU.
  bool biases = true;  // In the layers' GEMMs and norms.

  Positions positions = Positions::kSinusoidal;
  int relative_buckets = 0;     // MPNet has them beside learned positions.
  bool bias_per_layer = false;  // As in UMT5: "self.relative_bias".
  int relative_reach = 0;       // The distance from which on all share the last bucket.

  float embedding_scale = 1;
  bool scale_attention = true;  // By 1 / sqrt(head size).
  float attention_scale = 0;    // If not 0, in place of that.
  // If not 0, soft caps: a score x becomes cap * tanh(x / cap).
  float attention_cap = 0;
  float logit_cap = 0;
  float output_scale = 1;  // Of the decoder's last state.
  bool output_bias = false;
  bool share_embeddings = true;  // The encoder uses the decoder's table.
  bool tie_output = true;        // So does the output layer.

  Sinusoids sinusoids = {};
  RopeConfig rope = {};
  bool embedding_norm = false;   // After the positions are added: "STACK.embedding_norm".
  bool last_norm = true;         // A pre-norm stack ends with one: "STACK.norm".
  bool input_biases = false;     // Without `biases`, self-attention's query, key and value still have them.
  bool head_norms = false;       // QK norm, an RMSNorm of each head: "self.query_norm" and "self.key_norm".
  bool head_norms_last = false;  // They follow RoPE.
  int window = 0;  // If not 0, a sliding window: a decoder's token sees only this many, itself included.
  std::vector<int> global_layers = {};        // Those that have no window all the same, in rising order.
  std::optional<RopeConfig> local_rope = {};  // In place of `rope`, in the layers that have the window.
  bool output_norms = false;  // Each sublayer's result is normalised too: "SUBLAYER.output_norm".
  // The decoder has an SSRU in place of self-attention: "self.input" with no bias, and "self.forget".
  bool recurrent = false;

  // If not 0, the encoder reads frames of sound, and its vocabulary is unused. Two frames make a position,
  // through "encoder.first_convolution" and "encoder.second_convolution", each [width, 3 taps * inputs], tap
  // by tap.
  int mel_bins = 0;
  int sound_positions = 0;  // In place of max_positions, for such an encoder.

  // If not 0, an encoder has a head that classifies a text by its first token's state: "classifier.dense", a
  // tanh or a ReLU, and "classifier.out".
  int labels = 0;
  bool classifier_relu = false;
  // The table of learned positions has a part for each, whose first is that of a single text.
  int token_types = 1;
  EstimatorConfig estimator = {};

  // Alignments are the mean of the first heads of one layer's cross-attention. Unless training guided a
  // layer, the last but one follows the words best.
  int alignment_layer = -2;  // A negative one counts from the end.
  int alignment_heads = 0;   // 0 takes all.

  LoraConfig lora = {};  // It is no part of the architecture that files describe.

  bool has_encoder() const { return encoder.layers > 0; }
  bool has_decoder() const { return decoder.layers > 0; }
  int aligned_layer() const {
    return alignment_layer < 0 ? std::max(decoder.layers + alignment_layer, 0) : alignment_layer;
  }
  // The one place where a layer's settings follow from its index.
  LayerConfig layer(bool in_decoder, int index) const {
    LayerConfig result;
    result.activation = activation;
    result.gated = gated;
    result.rope = rope;
    result.output_norms = output_norms;
    if (!in_decoder) return result;
    result.causal = true;
    if (!std::binary_search(global_layers.begin(), global_layers.end(), index)) result.window = window;
    if (result.window > 0) result.rope = local_rope.value_or(rope);
    result.recurrent = recurrent;
    result.cross_attends = has_encoder();
    if (index == aligned_layer())
      result.aligned_heads = alignment_heads > 0 ? std::min(alignment_heads, decoder.heads) : decoder.heads;
    return result;
  }
  // What to add to each position of a sequence of this length. RoPE knows LongRoPE's long ones by that.
  int position_offset(Index length) const {
    return rope.short_positions > 0 && length > rope.short_positions ? ops::kLongPosition : 0;
  }
  // Whether it has what none of the peers' formats can hold.
  bool has_rare_settings() const {
    return head_norms || output_norms || bias_per_layer || attention_scale != 0 || attention_cap != 0 ||
           logit_cap != 0 || (relative_buckets > 0 && positions != Positions::kRelativeBias);
  }
  int source_positions() const { return mel_bins > 0 ? sound_positions : max_positions; }
};

}  // namespace tolka::model
