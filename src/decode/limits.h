#pragma once

#include "decode/ensemble.h"

namespace tolka::decode {

// 0 leaves a limit to the back end and the memory at hand.
struct BatchLimits {
  Index requests = 0;
  Index cache_cells = 0;
};

constexpr Index kUsualContinuation = 256;  // In tokens.

// With no 0 left.
BatchLimits settle(BatchLimits limits, const Ensemble& models);
// The hypotheses that can be searched at once.
Index lanes_for(Index requests, const model::Config& config);

}  // namespace tolka::decode
