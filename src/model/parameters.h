#pragma once

#include <deque>
#include <functional>
#include <string>

#include "model/config.h"
#include "ops/attention.h"
#include "ops/embed.h"
#include "ops/norm.h"

namespace tolka::model {

// Gives the parameter of a name, such as "decoder.2.cross.key.weight", in exactly the given shape, or throws.
// Matrices are [outputs, inputs].
using ParameterSource = std::function<StoredTensor(const std::string& name, const std::vector<Index>& shape)>;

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
  Parameters(ops::Backend& backend, const Config& config, const ParameterSource& source);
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

}  // namespace tolka::model
