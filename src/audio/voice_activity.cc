#include "audio/voice_activity.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tolka::audio {
namespace {

constexpr double kBandEdges[] = {150, 550, 1100, 2000, 3400, 6000};  // Hertz.
constexpr Index kLevelFrames = 10;
constexpr Index kContextFrames = 200;
// 6 dB. In the narrowest band, the level of steady noise has a standard deviation of 0.7 dB.
constexpr float kRise = 4;
// A click raises the level for little more than kLevelFrames.
constexpr Index kMinRunFrames = 16;
constexpr Index kShortSoundFrames = 100;
// -100 dB, about the rounding noise of 16 bits.
constexpr float kLowestPower = 1e-10F;

}  // namespace

VoiceActivity::FilterBank::FilterBank() {
  const auto warped = [](double hertz) { return std::tan(M_PI * hertz / LogMelWindows::kSampleRate); };
  for (int band = 0; band < kBands; ++band) {
    // The bilinear transform of width * s / (s^2 + width * s + product).
    const double width = warped(kBandEdges[band + 1]) - warped(kBandEdges[band]);
    const double product = warped(kBandEdges[band + 1]) * warped(kBandEdges[band]);
    const double scale = 1 / (1 + width + product);
    Bands& group = groups_[band / 4];
    group.gain[band % 4] = static_cast<float>(width * scale);
    group.feedback[0][band % 4] = static_cast<float>(2 * (product - 1) * scale);
    group.feedback[1][band % 4] = static_cast<float>((1 - width + product) * scale);
  }
}

VoiceActivity::Powers VoiceActivity::FilterBank::energies(const float* samples) {
  Lanes sums[2]{};
  for (int group = 0; group < 2; ++group) {
    Bands bands = groups_[group];
    // `now` is the older of each pair of past values, which this sample's replace.
    const auto step = [&](float sample, int now) {
      Lanes value = Lanes{} + sample;
      for (int stage = 0; stage < 2; ++stage) {
        const Lanes* outputs = bands.past[stage + 1];
        const Lanes change = value - std::exchange(bands.past[stage][now], value);
        value =
            (bands.gain * change - bands.feedback[1] * outputs[now]) - bands.feedback[0] * outputs[1 - now];
      }
      bands.past[2][now] = value;
      sums[group] += value * value;
    };
    // In silence the filters would fade into denormal numbers, which are slow. A faint tone prevents that.
    float tone = 1e-9F;
    for (int i = 0; i < LogMelWindows::kHop; i += 2, tone = -tone) {
      step(samples[i] + tone, 0);
      step(samples[i + 1], 1);
    }
    groups_[group] = bands;
  }
  return {sums[0][0], sums[0][1], sums[0][2], sums[0][3], sums[1][0]};
}

void VoiceActivity::SlidingMinimum::push(Index frame, const Powers& level) {
  for (int band = 0; band < kBands; ++band) {
    auto& rising = rising_[band];
    while (!rising.empty() && rising.back().second >= level[band]) rising.pop_back();
    rising.emplace_back(frame, level[band]);
  }
}

VoiceActivity::Powers VoiceActivity::SlidingMinimum::lowest_from(Index frame) {
  Powers result;
  for (int band = 0; band < kBands; ++band) {
    while (rising_[band].front().first < frame) rising_[band].pop_front();
    result[band] = rising_[band].front().second;
  }
  return result;
}

void VoiceActivity::add_frame(const float* samples) {
  recent_.push_back(filters_.energies(samples));
  if (++frames_ < kLevelFrames) return;
  Powers level{};
  for (const Powers& frame : recent_) {
    for (int band = 0; band < kBands; ++band) level[band] += frame[band];
  }
  for (float& power : level) power = power / (kLevelFrames * LogMelWindows::kHop) + kLowestPower;
  recent_.pop_front();
  after_.push(frames_ - kLevelFrames, level);
  levels_.push_back(level);
  if (static_cast<Index>(levels_.size()) > kContextFrames + 1) judge_next();
}

void VoiceActivity::finish() {
  while (!levels_.empty()) judge_next();
  settle(frames_, false);
}

std::optional<bool> VoiceActivity::take_verdict() {
  if (verdicts_.empty()) return std::nullopt;
  const bool is_active = verdicts_.front();
  verdicts_.pop_front();
  return is_active;
}

void VoiceActivity::judge_next() {
  const Powers here = levels_.front();
  before_.push(judged_, here);
  const Powers before = before_.lowest_from(judged_ - kContextFrames);
  const Powers after = after_.lowest_from(judged_);
  // A sound may start or end in the middle of a word, so a side that it cuts short cannot rule speech out.
  const bool is_near_start = judged_ < kContextFrames;
  const bool is_near_end = static_cast<Index>(levels_.size()) <= kContextFrames;
  bool is_active = false;
  for (int band = 0; band < kBands; ++band) {
    const bool rose = here[band] > kRise * before[band];
    const bool falls = here[band] > kRise * after[band];
    is_active = is_active || (rose && (falls || is_near_end)) || (falls && is_near_start);
  }
  levels_.pop_front();

  // A level stands for the frame in its middle.
  const Index frame = judged_++ + kLevelFrames / 2;
  run_length_ = is_active ? run_length_ + 1 : 0;
  settle(frame + 1 - run_length_, false);
  // A short sound may be one word with nothing around it, whose level is low only at its ends.
  const bool is_short = is_near_end && frames_ < kShortSoundFrames + kLevelFrames;
  if (run_length_ >= (is_short ? 1 : kMinRunFrames)) settle(frame + 1, true);
}

// Gives the verdict to those of the first `count` frames that have none.
void VoiceActivity::settle(Index count, bool is_active) {
  for (; settled_ < count; ++settled_) verdicts_.push_back(is_active);
}

}  // namespace tolka::audio
