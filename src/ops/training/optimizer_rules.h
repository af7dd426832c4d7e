// One parameter's update. NVRTC compiles this file too.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace tolka {
namespace ops {

// AdamW, and a moving average of the weights.
struct AdamRule {
  float gradient_scale;  // Undoes loss scaling, and clips.
  float beta1;
  float beta2;
  float epsilon;
  float step_size;          // The learning rate over 1 - beta1^t.
  float second_correction;  // 1 / (1 - beta2^t).
  float shrinkage;          // The learning rate times the weight decay.
  float average_rate;

  void update(float gradient, float& weight, float& first, float& second) const {
    gradient *= gradient_scale;
    first = beta1 * first + (1 - beta1) * gradient;
    second = beta2 * second + (1 - beta2) * gradient * gradient;
    weight -= shrinkage * weight + step_size * first / (sqrtf(second * second_correction) + epsilon);
  }
};

// See RoundWeights. `largest` is the greatest magnitude of a weight with its error.
inline void round_weight(float largest, int levels, float& weight, float& error) {
  const float exact = weight + error;
  const float multiplier = static_cast<float>(levels) / largest;
  weight = largest > 1e-30F ? roundf(exact * multiplier) / multiplier : 0;
  error = exact - weight;
}

}  // namespace ops
}  // namespace tolka
