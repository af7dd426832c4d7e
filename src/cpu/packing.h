// The layout of packed weights, the same for every instruction set.
//
// Outputs are padded with zeros to whole strips, and a strip is four panels of 16 outputs, one after another.
// A float32 panel is [input][16]. An int8 panel is [input / 4][16][4], with inputs padded to whole blocks and
// 128 added to each value. Either way a kernel reads a panel front to back, one cache line at a time.
#pragma once

#include "ops/weights.h"

namespace tolka::cpu {

constexpr Index kPanel = 16;
constexpr Index kStrip = 4 * kPanel;

// One output's weights, as floats.
void unpack_row(const ops::Weights& weights, Index output, float* values);

}  // namespace tolka::cpu
