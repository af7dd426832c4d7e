#include "audio/log_mel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tolka::audio {
namespace {

constexpr int kFrameSamples = 400;
constexpr int kFrequencies = kFrameSamples / 2 + 1;
constexpr float kSilence = -10;  // In powers of ten, as is the next.
constexpr float kRange = 8;

// One transform serves four frames: a complex one serves two real ones, in each of two lanes.
constexpr int kFramesAtOnce = 4;
using Lanes = double __attribute__((vector_size(16)));

struct Complex {
  Lanes real;
  Lanes imag;

  Complex operator+(const Complex& b) const { return {real + b.real, imag + b.imag}; }
  Complex operator-(const Complex& b) const { return {real - b.real, imag - b.imag}; }
  Complex operator*(const Complex& b) const {
    return {real * b.real - imag * b.imag, real * b.imag + imag * b.real};
  }
  Complex operator*(const Lanes& b) const { return {real * b, imag * b}; }
  Complex times_i() const { return {-imag, real}; }
};

using Spectrum = std::array<Complex, kFrameSamples>;

const Spectrum& roots_of_one() {
  static const Spectrum roots = [] {
    Spectrum result;
    for (int i = 0; i < kFrameSamples; ++i) {
      const double angle = -2 * M_PI * i / kFrameSamples;
      result[i] = {Lanes{} + std::cos(angle), Lanes{} + std::sin(angle)};
    }
    return result;
  }();
  return roots;
}

// The FFT of every (kFrameSamples / Size)th input, by Cooley and Tukey's method.
template <int Size>
void fft(const Complex* input, const Spectrum& roots, Complex* output) {
  if constexpr (Size == 1) {
    *output = *input;
  } else {
    constexpr int kRadix = Size % 2 == 0 ? 2 : 5;
    constexpr Index kPart = Size / kRadix;
    constexpr Index kStride = kFrameSamples / Size;
    for (Index r = 0; r < kRadix; ++r) fft<kPart>(input + r * kStride, roots, output + r * kPart);
    for (Index k = 0; k < kPart; ++k) {
      Complex x[kRadix] = {output[k]};
      for (Index r = 1; r < kRadix; ++r)
        x[r] = kPart == 1 ? output[r] : output[r * kPart + k] * roots[r * k * kStride];
      if constexpr (kRadix == 2) {
        output[k] = x[0] + x[1];
        output[kPart + k] = x[0] - x[1];
      } else {
        output[k] = x[0] + (x[1] + x[4]) + (x[2] + x[3]);
        for (Index r = 1; r <= 2; ++r) {
          const Complex& once = roots[r * kFrameSamples / 5];
          const Complex& twice = roots[2 * r * kFrameSamples / 5];
          const Complex even = x[0] + (x[1] + x[4]) * once.real + (x[2] + x[3]) * twice.real;
          const Complex odd = ((x[1] - x[4]) * once.imag + (x[2] - x[3]) * twice.imag).times_i();
          output[r * kPart + k] = even + odd;
          output[(5 - r) * kPart + k] = even - odd;
        }
      }
    }
  }
}

// By frequency: those of frames 0 and 1 in the real lanes, and of 2 and 3 in the imaginary ones. The frames
// start a hop apart in `samples`.
std::array<Complex, kFrequencies> power_spectra(const float* samples) {
  constexpr int kHop = LogMelWindows::kHop;
  const Spectrum& roots = roots_of_one();
  Spectrum frames;
  for (int i = 0; i < kFrameSamples; ++i) {
    const Lanes hann = (1 - roots[i].real) / 2;
    frames[i] =
        Complex{{samples[i], samples[i + kHop]}, {samples[i + 2 * kHop], samples[i + 3 * kHop]}} * hann;
  }
  Spectrum spectrum;
  fft<kFrameSamples>(frames.data(), roots, spectrum.data());
  std::array<Complex, kFrequencies> powers;
  for (int i = 0; i < kFrequencies; ++i) {
    const Complex& mirrored = spectrum[(kFrameSamples - i) % kFrameSamples];
    const Complex sum = spectrum[i] + mirrored;
    const Complex difference = spectrum[i] - mirrored;
    powers[i] = {(sum.real * sum.real + difference.imag * difference.imag) / 4,
                 (sum.imag * sum.imag + difference.real * difference.real) / 4};
  }
  return powers;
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
    for (int frequency = 0; frequency < kFrequencies; ++frequency) {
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
  const size_t bins = filters_.size();
  std::vector<float> features(round_up(count, kFramesAtOnce) * bins, kSilence);
  std::array<float, kFrameSamples + (kFramesAtOnce - 1) * kHop> edge;
  for (Index frame = 0; frame < count; frame += kFramesAtOnce) {
    const Index first = (start + frame) * kHop - kFrameSamples / 2;
    const bool is_inside = first >= dropped_ && first + Index{edge.size()} <= length();
    for (size_t i = 0; !is_inside && i < edge.size(); ++i) edge[i] = sample(first + static_cast<Index>(i));
    if (!is_inside && edge == decltype(edge){}) continue;
    const auto powers = power_spectra(is_inside ? &samples_[first - dropped_] : edge.data());
    for (size_t bin = 0; bin < bins; ++bin) {
      const Filter& filter = filters_[bin];
      Complex sum{};
      for (size_t i = 0; i < filter.weights.size(); ++i)
        sum = sum + powers[filter.first + i] * (Lanes{} + filter.weights[i]);
      const double by_frame[] = {sum.real[0], sum.real[1], sum.imag[0], sum.imag[1]};
      for (Index i = 0; i < kFramesAtOnce; ++i) {
        features[(frame + i) * bins + bin] =
            std::max(std::log(static_cast<float>(by_frame[i])) * static_cast<float>(M_LOG10E), kSilence);
      }
    }
  }
  features.resize(count * bins);
  for (const float feature : features) loudest_ = std::max(loudest_, feature);
  for (float& feature : features) feature = (std::max(feature, loudest_ - kRange) + 4) / 4;
  features.resize(frames_ * bins);
  return features;
}

}  // namespace tolka::audio
