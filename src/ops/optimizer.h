// Ops over flat buffers: float32 [count, 1], where count is a multiple of kFlatMultiple.
#pragma once

#include "ops/backend.h"
#include "ops/optimizer_rules.h"

namespace tolka::ops {

constexpr Index kFlatMultiple = 128;

// The sum of squares, in parts for the caller to add. How the values are shared among them is the back end's
// choice.
struct SumSquares {
  Tensor values;
  Tensor parts;  // float32 [parts, 1].
};

// Applies the rule, and sets the gradients to 0.
struct AdamStep {
  AdamRule rule{};
  Tensor gradients;
  Tensor weights;
  Tensor first_moments;
  Tensor second_moments;
  Tensor average;         // Optional.
  Tensor narrow_weights;  // Optional: receives the weights in the activation type.
};

// Waits for the device.
double euclidean_norm(Backend& backend, const Tensor& values);

void reference(const SumSquares& op);
void reference(const AdamStep& op);

}  // namespace tolka::ops
