#pragma once

#include <deque>

#include "model/config.h"
#include "model/parameter_store.h"
#include "ops/attention.h"
#include "ops/embed.h"
#include "ops/norm.h"

namespace tolka::model {

// Attention or a feed-forward network: a product in, something between, and a product out.
struct Sublayer {
  // What the stream passes through on its way in. In a post-norm model that is the previous sublayer's norm,
  // and the first has none.
  const ops::Norm* norm = nullptr;
  const ops::Weights* in = nullptr;
  const ops::Weights* out = nullptr;
};

struct Layer {
  Sublayer self;                         // `in` gives queries, keys and values.
  Sublayer cross;                        // `in` gives queries. Absent without an encoder.
  const ops::Weights* memory = nullptr;  // Gives the keys and values of the encoder's output.
  Sublayer feed_forward;
};

struct Stack {
  ops::Embedding embedding;
  ops::AttentionRule self_rule;
  ops::AttentionRule cross_rule;
  std::vector<Layer> layers;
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

 private:
  class Loader;

  std::deque<ops::Weights> weights_;
  std::deque<ops::Norm> norms_;
};

// Every parameter that a config implies.
std::vector<Parameter> list_parameters(const Config& config);

}  // namespace tolka::model
