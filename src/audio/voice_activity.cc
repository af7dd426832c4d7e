#include "audio/voice_activity.h"

#include <algorithm>
#include <cmath>

namespace tolka::audio {
namespace {

constexpr double kBandEdges[] = {150, 550, 1100, 2000, 3400, 6000};  // Hertz.
constexpr size_t kLevelFrames = 10;
constexpr Index kContextFrames = 200;
// 6 dB. In the narrowest band, the level of steady noise has a standard deviation of 0.7 dB.
constexpr double kRise = 4;
// A click raises the level for little more than kLevelFrames.
constexpr Index kMinRunFrames = 16;
constexpr Index kShortSoundFrames = 100;
// -100 dB, about the rounding noise of 16 bits.
constexpr double kLowestPower = 1e-10;

}  // namespace

double VoiceActivity::BandPass::filter(double sample) {
  for (auto& state : states) {
    const double input = gain * sample;
    sample = input + state[0];
    state = {state[1] - feedback[0] * sample, -input - feedback[1] * sample};
  }
  return sample;
}

VoiceActivity::VoiceActivity() {
  const auto warped = [](double hertz) { return std::tan(M_PI * hertz / LogMelWindows::kSampleRate); };
  for (int band = 0; band < kBands; ++band) {
    // The bilinear transform of width * s / (s^2 + width * s + product).
    const double width = warped(kBandEdges[band + 1]) - warped(kBandEdges[band]);
    const double product = warped(kBandEdges[band + 1]) * warped(kBandEdges[band]);
    const double scale = 1 / (1 + width + product);
    filters_[band].gain = width * scale;
    filters_[band].feedback = {2 * (product - 1) * scale, (1 - width + product) * scale};
  }
}

void VoiceActivity::add(const float* samples, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    for (int band = 0; band < kBands; ++band) {
      const double output = filters_[band].filter(samples[i]);
      energies_[band] += output * output;
    }
    if (++frame_samples_ == LogMelWindows::kHop) end_frame();
  }
}

void VoiceActivity::finish() {
  while (judged_ < level_count()) judge_next();
}

void VoiceActivity::forget_before(Index frame) {
  while (runs_.size() > 1 && runs_.front().end <= frame) runs_.pop_front();
}

void VoiceActivity::end_frame() {
  // In silence the filters would fade into denormal numbers, which are slow.
  for (BandPass& filter : filters_) {
    for (auto& state : filter.states) {
      if (std::abs(state[0]) + std::abs(state[1]) < 1e-30) state = {};
    }
  }
  recent_.push_back(energies_);
  energies_ = {};
  frame_samples_ = 0;
  if (recent_.size() < kLevelFrames) return;
  Powers level;
  level.fill(kLowestPower);
  for (const Powers& frame : recent_) {
    for (int band = 0; band < kBands; ++band)
      level[band] += frame[band] / (kLevelFrames * LogMelWindows::kHop);
  }
  recent_.pop_front();
  levels_.push_back(level);
  if (level_count() > judged_ + kContextFrames) judge_next();
}

void VoiceActivity::judge_next() {
  const auto here = levels_.begin() + (judged_ - first_level_);
  const auto lowest = [&](auto first, auto last) {
    Powers result = *here;
    for (; first != last; ++first) {
      for (int band = 0; band < kBands; ++band) result[band] = std::min(result[band], (*first)[band]);
    }
    return result;
  };
  const Powers before = lowest(levels_.begin(), here);
  const Powers after = lowest(here, levels_.end());
  // A sound may start or end in the middle of a word, so a side that it cuts short cannot rule speech out.
  const bool is_near_start = judged_ < kContextFrames;
  const bool is_near_end = level_count() <= judged_ + kContextFrames;
  bool is_active = false;
  for (int band = 0; band < kBands; ++band) {
    const bool rose = (*here)[band] > kRise * before[band];
    const bool falls = (*here)[band] > kRise * after[band];
    is_active = is_active || (rose && (falls || is_near_end)) || (falls && is_near_start);
  }

  ++judged_;
  run_length_ = is_active ? run_length_ + 1 : 0;
  // A short sound may be one word with nothing around it, whose level is low only at its ends.
  const bool is_short = is_near_end && level_count() < kShortSoundFrames;
  const Index min_run = is_short ? 1 : kMinRunFrames;
  if (run_length_ == min_run) runs_.push_back({judged_ - run_length_, judged_});
  if (run_length_ > min_run) runs_.back().end = judged_;
  if (judged_ - first_level_ > kContextFrames) {
    levels_.pop_front();
    ++first_level_;
  }
}

}  // namespace tolka::audio
