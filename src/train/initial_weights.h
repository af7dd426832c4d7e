#pragma once

#include "model/config.h"
#include "model/parameter_store.h"

namespace tolka::train {

// GPT-2's recipe, which suits post-norm translators too: gains of 1, biases of 0, and bell-shaped matrices
// with a deviation of 0.02, less where a pre-norm sublayer adds to the stream. `zero_token` gets an embedding
// of zeros. The values are the same on every machine. Each tensor is valid until the next is asked for.
model::ParameterSource initial_weights(const model::Config& config, uint64_t seed, int zero_token);

}  // namespace tolka::train
