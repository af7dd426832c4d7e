// Rules that stretch RoPE to longer contexts, as a divisor for each frequency.
#pragma once

#include <algorithm>
#include <cmath>

#include "model/config.h"

namespace tolka::formats {

struct Yarn {
  float factor;
  int original_max_positions;
  // Over those positions, a frequency that makes more turns than the first is kept, and one that makes fewer
  // than the second is divided by the factor.
  float beta_fast = 32;
  float beta_slow = 1;
  bool truncates = true;
};

inline float yarn_attention_factor(float factor, float weight = 1) {
  return factor <= 1 ? 1 : 0.1F * weight * std::log(factor) + 1;
}

// `size` is the elements of a head that are rotated.
inline void apply_yarn(const Yarn& yarn, int size, model::RopeConfig& rope) {
  const auto index_of = [&](double turns) {
    return size * std::log(yarn.original_max_positions / (turns * 2 * M_PI)) /
           (2 * std::log(std::max(rope.base, 1.001F)));
  };
  const double fast = index_of(yarn.beta_fast);
  const double slow = index_of(yarn.beta_slow);
  const double low = std::max(yarn.truncates ? std::floor(fast) : fast, 0.0);
  const double high = std::min(yarn.truncates ? std::ceil(slow) : slow, size - 1.0);
  for (int i = 0; i < size / 2; ++i) {
    const double scaled = std::clamp((i - low) / (high == low ? 0.001 : high - low), 0.0, 1.0);
    rope.divisors.push_back(static_cast<float>(1 / (scaled / yarn.factor + 1 - scaled)));
  }
  rope.attention_factor = yarn_attention_factor(yarn.factor);
}

inline bool are_divisors(const std::vector<float>& values, Index count) {
  return static_cast<Index>(values.size()) == count &&
         std::all_of(values.begin(), values.end(),
                     [](float value) { return value >= 1e-6F && value <= 1e12F; });
}

}  // namespace tolka::formats
