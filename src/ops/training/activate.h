#pragma once

#include "ops/backend.h"
#include "ops/records.h"

namespace tolka::ops {

// With a gate, the first half of the input is activated, then multiplies the second half.
struct Activate {
  Tensor input;  // In the activation type, as the output is.
  Activation activation = Activation::kNone;
  bool gated = false;
  Tensor output;
};

// Also sums the columns of its result, which is the gradient of a bias before the activation.
struct ActivateBackward {
  Tensor input;  // Not needed without an activation. For a ReLU with no gate, its output will do.
  Activation activation = Activation::kNone;
  bool gated = false;
  Tensor output_gradient;
  Tensor input_gradient;  // Without a gate, this is the output's gradient itself.
  Tensor bias_gradient;   // Optional: float32, added to.
};

double activated(Activation activation, double x);

void reference(const Activate& op);
void reference(const ActivateBackward& op);

}  // namespace tolka::ops
