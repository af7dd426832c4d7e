#pragma once

#include <vector>

#include "core/dtype.h"

namespace tolka::audio {

// Makes one channel of several: their mean, after inverting those whose phase is opposite to the first's.
class Downmix {
 public:
  explicit Downmix(int channels) : channels_(channels) {}

  // `frames` is [count, channels], about a tenth of a second.
  void append(const float* frames, Index count, std::vector<float>& samples);

 private:
  // The sums fade over a few seconds.
  struct Channel {
    double energy = 0;
    double product_with_first = 0;
    double sign = 1;
  };

  std::vector<Channel> channels_;
};

}  // namespace tolka::audio
