// The layout of packed weights, the same for every instruction set of an architecture.
//
// Outputs are padded with zeros to whole strips, and a strip is four panels of 16 outputs, one after another.
// A float32 panel is [input][16]. An int8 panel is [input / 4][16][4], with inputs padded to whole blocks and
// an offset added to each value. Either way a kernel reads a panel front to back, one cache line at a time.
// The weights of outlier channels are a float32 matrix of their own, laid out in the same way.
#pragma once

#include "ops/weights.h"

namespace tolka::cpu {

constexpr Index kPanel = 16;
constexpr Index kStrip = 4 * kPanel;

#if defined(__x86_64__)
constexpr int kWeightOffset = 128;  // Its byte products want one unsigned factor.
#else
constexpr int kWeightOffset = 0;
#endif

constexpr uint8_t pack_weight(int8_t weight) {
  return static_cast<uint8_t>(weight + kWeightOffset);
}
constexpr int8_t unpack_weight(uint8_t byte) {
  return static_cast<int8_t>(byte - kWeightOffset);
}

// One output's weights, as floats.
void unpack_row(const ops::Weights& weights, Index output, float* values);

}  // namespace tolka::cpu
