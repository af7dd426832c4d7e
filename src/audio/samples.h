#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace tolka::audio {

// Appends the next samples of one channel, perhaps none. False at the end, which may come with the last ones.
using SampleSource = std::function<bool(std::vector<float>& samples)>;

constexpr int kMinSampleRate = 1000;
constexpr int kMaxSampleRate = 1536000;

// The first that is not a number, or is huge. Full scale is 1, but some programs write floats with the scale
// of integers.
inline const float* find_unusable(const float* first, const float* last) {
  const auto is_unusable = [](float sample) { return !(std::abs(sample) < 1e10F); };
  int any = 0;  // A loop with no exit vectorizes.
  for (const float* sample = first; sample != last; ++sample) any |= static_cast<int>(is_unusable(*sample));
  return any == 0 ? last : std::find_if(first, last, is_unusable);
}

}  // namespace tolka::audio
