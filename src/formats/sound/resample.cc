#include "formats/sound/resample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/dtype.h"

namespace tolka::formats {
namespace {

// The filter is a sinc under a Kaiser window.
constexpr double kCutoff = 0.94;  // Of half the lower rate.
constexpr double kZeroCrossings = 48;
constexpr double kBeta = 9;
constexpr Index kMaxPhases = 1024;  // Enough for the usual rates; others interpolate between two.
constexpr Index kLanes = 8;

double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-12 * sum; ++k) sum += term *= x * x / (4 * k * k);
  return sum;
}

class Resampler {
 public:
  Resampler(SampleSource source, int from_rate, int to_rate)
      : source_(std::move(source)),
        up_(to_rate / std::gcd(from_rate, to_rate)),
        down_(from_rate / std::gcd(from_rate, to_rate)),
        phases_(std::min(up_, kMaxPhases)) {
    const double band = kCutoff * std::min(1.0, static_cast<double>(to_rate) / from_rate);
    taps_ = 2 * kLanes * static_cast<Index>(std::ceil(kZeroCrossings / band / kLanes));
    const Index before = taps_ / 2 - 1;  // Taps before the last input that an output does not precede.
    const double scale = band / bessel_i0(kBeta);
    for (Index phase = 0; phase <= phases_; ++phase) {
      for (Index tap = 0; tap < taps_; ++tap) {
        const double x =
            band * static_cast<double>((tap - before) * phases_ - phase) / static_cast<double>(phases_);
        const double room = 1 - x * x / (kZeroCrossings * kZeroCrossings);
        const double sinc = x == 0 ? 1 : std::sin(M_PI * x) / (M_PI * x);
        filters_.push_back(room > 0 ? static_cast<float>(scale * sinc * bessel_i0(kBeta * std::sqrt(room)))
                                    : 0);
      }
    }
    inputs_.assign(before, 0);
  }

  bool operator()(std::vector<float>& samples) {
    const bool has_more = source_(inputs_);
    if (!has_more) inputs_.resize(inputs_.size() + taps_ / 2);
    for (; time_ / up_ + taps_ <= static_cast<Index>(inputs_.size()); time_ += down_) {
      const Index phase = time_ % up_ * phases_;  // Times up_.
      const float share = static_cast<float>(phase % up_) / static_cast<float>(up_);
      const float sample = filter(phase / up_);
      samples.push_back(share == 0 ? sample : sample + share * (filter(phase / up_ + 1) - sample));
    }
    inputs_.erase(inputs_.begin(), inputs_.begin() + time_ / up_);
    time_ %= up_;
    return has_more;
  }

 private:
  float filter(Index phase) const {
    const float* weights = &filters_[phase * taps_];
    const float* inputs = &inputs_[time_ / up_];
    std::array<float, kLanes> sums{};
    for (Index tap = 0; tap < taps_; tap += kLanes) {
      for (Index lane = 0; lane < kLanes; ++lane) sums[lane] += weights[tap + lane] * inputs[tap + lane];
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0F);
  }

  SampleSource source_;
  Index up_;
  Index down_;
  Index phases_;
  Index taps_ = 0;
  std::vector<float> filters_;  // [phases_ + 1, taps_]
  std::vector<float> inputs_;
  Index time_ = 0;  // Of the next output's first tap in inputs_, times up_.
};

}  // namespace

SampleSource resample(SampleSource source, int from_rate, int to_rate) {
  if (from_rate == to_rate) return source;
  return Resampler(std::move(source), from_rate, to_rate);
}

}  // namespace tolka::formats
