#include "model/positions.h"

#include <algorithm>
#include <cmath>

namespace tolka::model {

std::vector<float> sinusoids(const Config& config) {
  const Index width = config.width;
  const Index sines = ceil_div(width, 2);
  const double divisor =
      config.sinusoids.reach_slowest ? std::max(config.width / 2 - 1, 1) : config.width / 2.0;
  std::vector<float> table(config.max_positions * width);
  for (Index i = 0; i < sines; ++i) {
    const double period = std::pow(10000.0, static_cast<double>(i) / divisor);
    for (int position = 0; position < config.max_positions; ++position) {
      float* row = table.data() + position * width;
      const double angle = (position + config.sinusoids.first_position) / period;
      row[i] = static_cast<float>(std::sin(angle));
      if (sines + i < width) row[sines + i] = static_cast<float>(std::cos(angle));
    }
  }
  return table;
}

std::vector<float> rope_frequencies(const RopeConfig& rope, const std::vector<float>& divisors,
                                    int head_size) {
  const int size = rope.rotary_size > 0 ? rope.rotary_size : head_size;
  std::vector<float> frequencies(size / 2);
  for (int i = 0; i < size / 2; ++i) {
    // In float32, as PyTorch has it: far positions magnify the last digit.
    const float period = std::pow(rope.base, static_cast<float>(2 * i) / static_cast<float>(size));
    const float frequency = 1 / (divisors.empty() ? period : divisors.at(i) * period);
    float kept = 0;  // The share that is not slowed.
    if (rope.original_max_positions > 0) {
      const auto turns =
          static_cast<float>(rope.original_max_positions * static_cast<double>(frequency) / (2 * M_PI));
      kept = std::clamp((turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor), 0.0F,
                        1.0F);
    }
    frequencies[i] = (1 - kept) * frequency / rope.scaling_factor + kept * frequency;
  }
  return frequencies;
}

std::vector<int> relative_buckets(const Config& config, bool causal) {
  const int per_side = causal ? config.relative_buckets : config.relative_buckets / 2;
  const int exact = per_side / 2;
  // In float32, as PyTorch has it: some distances lie on a bucket's very edge.
  const auto span = static_cast<float>(std::log(static_cast<double>(config.relative_reach) / exact));
  std::vector<int> buckets;
  for (int offset = -config.relative_reach; offset <= config.relative_reach; ++offset) {
    int bucket = causal ? std::max(-offset, 0) : std::abs(offset);
    if (bucket >= exact) {
      const float share = std::log(static_cast<float>(bucket) / static_cast<float>(exact)) / span;
      bucket = std::min(per_side - 1, exact + static_cast<int>(share * static_cast<float>(per_side - exact)));
    }
    buckets.push_back(!causal && offset > 0 ? per_side + bucket : bucket);
  }
  return buckets;
}

}  // namespace tolka::model
