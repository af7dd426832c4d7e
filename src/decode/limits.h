#pragma once

#include "decode/ensemble.h"

namespace tolka::decode {

// 0 leaves a limit to the back end and the memory at hand.
struct BatchLimits {
  Index requests = 0;
  Index kv_slots = 0;
  Index step_tokens = 0;  // Of a step that reads prompts. By default each step has a budget of its own.
};

constexpr Index kUsualContinuation = 256;  // In tokens.

// Replaces the first two limits, where they are 0, with what suits the model, the back end and the free
// memory.
BatchLimits with_defaults(BatchLimits limits, const Ensemble& models);
// The hypotheses that can be searched at once.
Index beam_slots_for(Index requests, const model::Config& config);

}  // namespace tolka::decode
