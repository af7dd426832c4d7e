#pragma once

#include <functional>
#include <vector>

namespace tolka::audio {

// Appends the next samples of one channel, perhaps none. False at the end, which may come with the last ones.
using SampleSource = std::function<bool(std::vector<float>& samples)>;

constexpr int kMinSampleRate = 1000;
constexpr int kMaxSampleRate = 1536000;

// Full scale is 1, but some programs write floats with the scale of integers. False if it is not a number.
inline bool is_usable_sample(double sample) {
  return sample > -1e10 && sample < 1e10;
}

}  // namespace tolka::audio
