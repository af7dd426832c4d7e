#pragma once

#include "ops/backend.h"

namespace tolka::ops {

// Each row's loss, weight * ((1 - smoothing) * -log p[label] + smoothing * the mean of -log p), and in place
// of its logits their gradient, times `gradient_scale`.
struct CrossEntropy {
  Tensor logits;      // In the activation type, with a multiple of 16 columns.
  Index classes = 0;  // The columns from here on count for nothing, and get a gradient of 0.
  Tensor labels;      // int32 [rows, 1].
  Tensor weights;     // float32 [rows, 1].
  float smoothing = 0;
  float gradient_scale = 1;
  Tensor losses;  // float32 [rows, 1].
};

void reference(const CrossEntropy& op);

}  // namespace tolka::ops
