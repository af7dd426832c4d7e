// Ops over flat buffers: float32 [count, 1], where count is a multiple of kFlatMultiple.
#pragma once

#include "ops/backend.h"
#include "ops/training/optimizer_rules.h"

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
  Tensor first_moments;  // With neither, the gradients are directions to descend along.
  Tensor second_moments;
  Tensor average;         // Optional.
  Tensor narrow_weights;  // Optional: receives the weights in the activation type.
};

// Rounds one matrix as an integer type would hold it, for training that is aware of that. Its length need be
// no multiple of anything.
struct RoundWeights {
  int levels = 127;  // On each side of 0. The last is the largest magnitude.
  Tensor weights;
  Tensor errors;          // Added to the weights first, and then set to what rounding took from them.
  Tensor narrow_weights;  // Optional, as above.
};

// Waits for the device.
double euclidean_norm(Backend& backend, const Tensor& values);

void reference(const SumSquares& op);
void reference(const AdamStep& op);
void reference(const RoundWeights& op);

}  // namespace tolka::ops
