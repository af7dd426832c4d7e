#include "audio/downmix.h"

#include <cmath>

namespace tolka::audio {

void Downmix::append(const float* frames, Index count, std::vector<float>& samples) {
  constexpr double kFading = 0.97;
  constexpr double kOppositeCorrelation = -0.5;
  const auto width = static_cast<Index>(channels_.size());
  if (width == 1) return static_cast<void>(samples.insert(samples.end(), frames, frames + count));
  for (Index c = 0; c < width; ++c) {
    Channel& channel = channels_[c];
    channel.energy *= kFading;
    channel.product_with_first *= kFading;
    for (Index i = 0; i < count; ++i) {
      const double sample = frames[i * width + c];
      channel.energy += sample * sample;
      channel.product_with_first += sample * frames[i * width];
    }
    // Between the two limits the sign stays, since each change is a click.
    if (channel.product_with_first < kOppositeCorrelation * std::sqrt(channel.energy * channels_[0].energy))
      channel.sign = -1;
    if (channel.product_with_first > 0) channel.sign = 1;
  }
  for (Index i = 0; i < count; ++i) {
    double sum = 0;
    for (Index c = 0; c < width; ++c) sum += channels_[c].sign * frames[i * width + c];
    samples.push_back(static_cast<float>(sum / static_cast<double>(width)));
  }
}

}  // namespace tolka::audio
