#include "model/positions.h"

#include <algorithm>
#include <cmath>

namespace tolka::model {

std::vector<float> sinusoids(const Config& config) {
  const Index width = config.width;
  const Index sines = ceil_div(width, 2);
  std::vector<float> table(config.max_positions * width);
  for (Index i = 0; i < sines; ++i) {
    const double period = std::pow(10000.0, 2.0 * static_cast<double>(i) / config.width);
    for (int position = 0; position < config.max_positions; ++position) {
      float* row = table.data() + position * width;
      row[i] = static_cast<float>(std::sin(position / period));
      if (sines + i < width) row[sines + i] = static_cast<float>(std::cos(position / period));
    }
  }
  return table;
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
