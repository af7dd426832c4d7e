// Guided alignment's loss for one query. NVRTC compiles this file too.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace tolka {
namespace ops {

constexpr float kLeastAttention = 1e-6F;

// Returns the loss, and replaces the probabilities by its gradient for the softmax's input, times `scale`.
// `links` rise, and may repeat.
inline float alignment_backward(float* probabilities, int keys, const int* links, int count, float scale) {
  const float share = count > 0 ? 1 / static_cast<float>(count) : 0;
  float loss = 0;
  float pulls = 0;
  for (int i = 0; i < count; ++i) {
    const float probability = probabilities[links[i]];
    loss -= logf(probability + kLeastAttention);
    pulls += probability / (probability + kLeastAttention);
  }
  for (int key = 0, next = 0; key < keys; ++key) {
    const float probability = probabilities[key];
    float gradient = probability * pulls;
    for (; next < count && links[next] == key; ++next)
      gradient -= probability / (probability + kLeastAttention);
    probabilities[key] = gradient * share * scale;
  }
  return loss * share;
}

}  // namespace ops
}  // namespace tolka
