// Drawing a token from a row of logits, on the host.
#pragma once

#include <cstdint>

#include "ops/records.h"

namespace tolka::ops {

// From 0 up to but not including 1. It depends on nothing but its arguments.
float uniform_at(std::uint64_t seed, int position);

// Lays the kept tokens' probabilities end to end, by rising id, and gives the token at `draw.uniform`. It is
// kNone if no logit is finite. `scratch` has room for `count` values.
int draw_token(const float* logits, int count, const Draw& draw, float* scratch);

}  // namespace tolka::ops
