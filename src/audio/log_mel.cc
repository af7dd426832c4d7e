#include "audio/log_mel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <utility>

namespace tolka::audio {
namespace {

using Complex = std::complex<double>;

constexpr int kFrameSamples = 400;
constexpr float kSilence = -10;  // In powers of ten, as is the next.
constexpr float kRange = 8;

using Frame = std::array<double, kFrameSamples>;
using Spectrum = std::array<Complex, kFrameSamples>;

const Spectrum& roots_of_one() {
  static const Spectrum roots = [] {
    Spectrum result;
    for (int i = 0; i < kFrameSamples; ++i) result[i] = std::polar(1.0, -2 * M_PI * i / kFrameSamples);
    return result;
  }();
  return roots;
}

// The Fourier transform of every (kFrameSamples / Size)th input, by Cooley and Tukey's method.
template <int Size>
void transform(const double* input, const Spectrum& roots, Complex* output) {
  if constexpr (Size == 1) {
    *output = *input;
  } else {
    constexpr int kRadix = Size % 2 == 0 ? 2 : 5;
    constexpr Index kPart = Size / kRadix;
    constexpr Index kStride = kFrameSamples / Size;
    for (Index r = 0; r < kRadix; ++r) transform<kPart>(input + r * kStride, roots, output + r * kPart);
    for (Index k = 0; k < kPart; ++k) {
      std::array<Complex, kRadix> parts;
      for (Index r = 0; r < kRadix; ++r) parts[r] = output[r * kPart + k];
      for (Index bin = k; bin < Size; bin += kPart) {
        output[bin] = parts[0];
        for (Index r = 1; r < kRadix; ++r) output[bin] += parts[r] * roots[r * bin % Size * kStride];
      }
    }
  }
}

// Slaney's scale is linear up to 15 mels, which are 1 kHz, and above that 27 mels make a factor of 6.4.
double hertz_of(double mels) {
  return mels < 15 ? mels * 1000 / 15 : 1000 * std::pow(6.4, (mels - 15) / 27);
}

}  // namespace

LogMelWindows::LogMelWindows(SampleSource source, int bins, Index frames)
    : source_(std::move(source)), frames_(frames), filters_(bins), loudest_(kSilence) {
  const double step = (15 + 27 * std::log(kSampleRate / 2000.0) / std::log(6.4)) / (bins + 1);
  for (int bin = 0; bin < bins; ++bin) {
    // Triangles of equal area.
    const double low = hertz_of(bin * step);
    const double peak = hertz_of((bin + 1) * step);
    const double high = hertz_of((bin + 2) * step);
    for (int frequency = 0; frequency <= kFrameSamples / 2; ++frequency) {
      const double hertz = frequency * static_cast<double>(kSampleRate) / kFrameSamples;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      if (height <= 0) continue;
      if (filters_[bin].weights.empty()) filters_[bin].first = frequency;
      filters_[bin].weights.push_back(height * 2 / (high - low));
    }
  }
}

Index LogMelWindows::frames_with_sound(Index start) {
  const Index unneeded = std::clamp<Index>(start * kHop - kFrameSamples - dropped_, 0, length() - dropped_);
  samples_.erase(samples_.begin(), samples_.begin() + unneeded);
  dropped_ += unneeded;
  while (!has_ended_ && length() < (start + frames_) * kHop + kFrameSamples) has_ended_ = !source_(samples_);
  return std::clamp<Index>(length() / kHop - start, 0, frames_);
}

// The sound is mirrored at both ends.
float LogMelWindows::sample(Index position) const {
  const Index last = std::max(length(), frames_ * kHop) - 1;
  position = std::abs(position > last ? 2 * last - position : position);
  return position >= dropped_ && position < length() ? samples_[position - dropped_] : 0;
}

std::vector<float> LogMelWindows::window(Index start) {
  const Index count = std::max(frames_with_sound(start), frames_ - start);
  const Spectrum& roots = roots_of_one();
  std::vector<float> features;
  features.reserve(frames_ * filters_.size());
  Frame frame;
  Spectrum spectrum;
  for (Index centre = start * kHop; centre < (start + count) * kHop; centre += kHop) {
    for (int i = 0; i < kFrameSamples; ++i) {
      const double hann = (1 - roots[i].real()) / 2;
      frame[i] = hann * sample(centre - kFrameSamples / 2 + i);
    }
    transform<kFrameSamples>(frame.data(), roots, spectrum.data());
    for (const Filter& filter : filters_) {
      double power = 0;
      for (size_t i = 0; i < filter.weights.size(); ++i)
        power += filter.weights[i] * std::norm(spectrum[filter.first + i]);
      features.push_back(std::max(static_cast<float>(std::log10(power)), kSilence));
      loudest_ = std::max(loudest_, features.back());
    }
  }
  for (float& feature : features) feature = (std::max(feature, loudest_ - kRange) + 4) / 4;
  features.resize(frames_ * filters_.size());
  return features;
}

}  // namespace tolka::audio
