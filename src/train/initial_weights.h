#pragma once

#include "model/config.h"
#include "model/parameter_store.h"

namespace tolka::train {

// GPT-2's recipe, which suits post-norm translators too: gains of 1, biases of 0, and bell-shaped matrices
// with a deviation of 0.02, less where a pre-norm sublayer adds to the stream, and with RoPE zeros there.
// `zero_token` gets an embedding of zeros. The values are the same on every machine. Each tensor is valid
// until the next is asked for.
model::ParameterSource initial_weights(const model::Config& config, uint64_t seed, int zero_token);

// LoRA's, as in peft: lora_a is uniform within 1 / sqrt(inputs), and lora_b is zeros.
model::ParameterSource initial_factors(uint64_t seed);

// Marian's recipe. A layer's matrix is uniform within sqrt(6 / (inputs + outputs)), and a table of tokens
// within sqrt(3 / width). With `scales_by_depth`, attention and feed-forward matrices of layer i, from 1, are
// divided by sqrt(i).
model::ParameterSource uniform_weights(const model::Config& config, uint64_t seed, bool scales_by_depth);

// GPT-2's recipe with the very values that llm.c draws, which are those of PyTorch's generator for the CPU.
// All are made at once. The width must be a multiple of 16.
model::ParameterSource twister_weights(const model::Config& config, uint32_t seed);

}  // namespace tolka::train
