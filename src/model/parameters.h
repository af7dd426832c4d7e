#pragma once

#include <deque>

#include "model/config.h"
#include "model/parameter_store.h"
#include "ops/attention.h"
#include "ops/embed.h"
#include "ops/norm.h"
#include "ops/rope.h"

namespace tolka::model {

// Attention or a feed-forward network: an input projection, something between, and an output projection.
struct Sublayer {
  // What the stream passes through on its way in. In a post-norm model that is the previous sublayer's norm,
  // and the first has none.
  const ops::Norm* norm = nullptr;
  const ops::Weights* in = nullptr;
  const ops::Weights* out = nullptr;
  const ops::Norm* output_norm = nullptr;  // Optional: of the result, before it is added to the stream.
};

struct Layer {
  LayerConfig config;
  Sublayer self;   // `in` gives queries, keys and values, or the gates of ops::SsruScan.
  Sublayer cross;  // `in` gives queries. Absent without an encoder.
  const ops::Weights* cross_kv = nullptr;  // Gives the keys and values of the encoder's output.
  Sublayer feed_forward;
  ops::RopeParameters rope;
  ops::AttentionRule self_rule;
  ops::AttentionRule cross_rule;
};

struct Stack {
  ops::Embedding embedding;
  std::vector<Layer> layers;
  // Of the embeddings, in a pre-norm model. In a post-norm one that is the first sublayer's.
  const ops::Norm* first_norm = nullptr;
  const ops::Norm* last_norm = nullptr;
};

// A model's parameters, loaded on a back end.
class Parameters {
 public:
  Parameters(ops::Backend& backend, const Config& config, ParameterStore& store);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  Stack encoder;
  Stack decoder;
  const ops::Weights* output = nullptr;
  std::array<const ops::Weights*, 2> convolutions{};  // Of an encoder of sound.
  std::vector<Tensor> estimator;                      // COMET's: each layer's weight and bias, in float32.

 private:
  class Loader;

  std::deque<ops::Weights> weights_;
  std::deque<ops::Norm> norms_;
};

// The weight and the bias of each of its two layers, or none. They stay on the host.
std::vector<Parameter> classifier_parameters(const Config& config);
// Every parameter that a config implies, but for LoRA's.
std::vector<Parameter> list_parameters(const Config& config);
std::vector<LoraParameters> list_loras(const Config& config);
// LoRA's if there are any, or else all.
std::vector<Parameter> trained_parameters(const Config& config);
bool is_lora_factor(const std::string& name);

}  // namespace tolka::model
