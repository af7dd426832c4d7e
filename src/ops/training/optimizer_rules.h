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
  float learning_rate;

  void update(float gradient, float& weight, float& first, float& second) const {
    gradient *= gradient_scale;
    first = beta1 * first + (1 - beta1) * gradient;
    second = beta2 * second + (1 - beta2) * gradient * gradient;
    weight -= shrinkage * weight + step_size * first / (sqrtf(second * second_correction) + epsilon);
  }
  // Without moments, along a direction that Muon has found.
  void descend(float direction, float& weight) const {
    weight -= shrinkage * weight + learning_rate * direction;
  }
};

// Muon's momentum. The gradient becomes Nesterov's direction.
inline void look_ahead(float gradient_scale, float& gradient, float& momentum) {
  constexpr float kBeta = 0.95F;
  gradient *= gradient_scale * (1 - kBeta);
  momentum = kBeta * momentum + gradient;
  gradient += kBeta * momentum;
}

// A Newton-Schulz step turns X into (a + b G + c G G) X, where G is X X'. With these coefficients, which are
// Keller Jordan's, five steps bring all but the least singular values to between 0.7 and 1.2.
constexpr int kNewtonSchulzSteps = 5;
inline float newton_schulz_factor(bool is_diagonal, float gram, float square) {
  return (is_diagonal ? 3.4445F : 0) - 4.775F * gram + 2.0315F * square;
}
inline float inverse_norm(float squares) {
  return 1 / fmaxf(sqrtf(squares), 1e-20F);
}

// See RoundWeights. `largest` is the greatest magnitude of a weight with its error.
inline void round_weight(float largest, int levels, float& weight, float& error) {
  const float exact = weight + error;
  const float multiplier = static_cast<float>(levels) / largest;
  weight = largest > 1e-30F ? roundf(exact * multiplier) / multiplier : 0;
  error = exact - weight;
}

}  // namespace ops
}  // namespace tolka
