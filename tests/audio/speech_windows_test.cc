#include "audio/speech_windows.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace tolka::audio {
namespace {

using Samples = std::vector<float>;
// Seconds, and the amplitude of steady noise. Four syllables a second are added to a negative one.
using Parts = std::vector<std::pair<double, float>>;

Samples sound_of(const Parts& parts, float gain = 1) {
  std::mt19937 random(2);
  std::normal_distribution<float> noise;
  Samples sound;
  for (const auto& [seconds, amplitude] : parts) {
    for (int i = 0; i < seconds * 16000; ++i) {
      const bool speaks = amplitude < 0 && i % 4000 < 2000;
      sound.push_back(
          gain * (amplitude * noise(random) + (speaks ? 0.1F * std::sin(0.2F * static_cast<float>(i)) : 0)));
    }
  }
  return sound;
}

// The sound arrives in blocks of up to `most` samples.
std::vector<SpeechWindow> windows_of(const Samples& sound, Index max_frames, bool is_live,
                                     Index most = 9000) {
  std::mt19937 random(3);
  SpeechWindows speech(
      [&, next = sound.begin()](Samples& samples) mutable {
        const auto end = next + std::min<Index>(sound.end() - next, 1 + static_cast<Index>(random() % most));
        samples.insert(samples.end(), next, end);
        next = end;
        return end != sound.end();
      },
      max_frames, is_live);
  std::vector<SpeechWindow> found;
  while (std::optional<SpeechWindow> window = speech.next()) found.push_back(std::move(*window));
  return found;
}

std::vector<Index> positions_of(const std::vector<SpeechWindow>& windows) {
  std::vector<Index> positions;
  for (const SpeechWindow& window : windows) {
    for (const Frame& frame : window) positions.push_back(frame.position);
  }
  return positions;
}

TEST(SpeechWindows, SteadyNoiseIsNoSpeechEvenWhereItChanges) {
  for (const Parts& parts :
       {Parts{}, Parts{{1, 0.1F}}, Parts{{5, 0}, {60, 0.3F}, {5, 0.001F}, {5, 0.02F}, {5, 0}}})
    EXPECT_TRUE(windows_of(sound_of(parts), 3000, false).empty());
}

TEST(SpeechWindows, LeaveOutLongPausesAtAnyVolume) {
  for (const float gain : {1.0F, 0.002F}) {
    const Samples sound =
        sound_of({{3, -0.05F}, {2, 0.05F}, {3, -0.05F}, {20, 0.05F}, {2, -0.05F}, {9, 0.05F}}, gain);
    const std::vector<SpeechWindow> live = windows_of(sound, 3000, true);
    ASSERT_EQ(live.size(), 2U);
    EXPECT_EQ(live[0].front().position, 0);
    // Within half a second outside the speech.
    EXPECT_NEAR(live[0].back().position, 825, 25);
    EXPECT_NEAR(live[1].front().position, 2775, 25);
    EXPECT_NEAR(live[1].back().position, 3025, 25);

    const std::vector<SpeechWindow> recorded = windows_of(sound, 3000, false);
    EXPECT_EQ(recorded.size(), 1U);
    EXPECT_EQ(positions_of(recorded), positions_of(live));
  }
}

TEST(SpeechWindows, EndAtAPauseRatherThanWhenFull) {
  const Samples sound = sound_of({{22, -0.01F}, {0.8, 0.01F}, {20, -0.01F}});
  const std::vector<SpeechWindow> windows = windows_of(sound, 3000, false);
  ASSERT_EQ(windows.size(), 2U);
  EXPECT_NEAR(windows[0].back().position, 2240, 30);
}

TEST(SpeechWindows, HoldAllSpeechOnceHoweverItArrives) {
  std::mt19937 random(4);
  for (int round = 0; round < 10; ++round) {
    Parts parts;
    std::vector<Index> spoken;
    for (Index part = 0, start = 0; part < 8; ++part) {
      const auto frames = static_cast<Index>(25 * (2 + random() % 20));
      parts.emplace_back(static_cast<double>(frames) / 100, part % 2 == 0 ? -0.001F : 0.001F);
      for (Index i = 0; part % 2 == 0 && i < frames; ++i) {
        if (i % 25 < 12) spoken.push_back(start + i);
      }
      start += frames;
    }
    const Samples sound = sound_of(parts);
    const auto max_frames = static_cast<Index>(100 + random() % 600);
    const std::vector<SpeechWindow> windows = windows_of(sound, max_frames, round % 2 == 0);
    for (const SpeechWindow& window : windows) {
      ASSERT_LE(window.size(), static_cast<size_t>(max_frames));
      for (const Frame& frame : window)
        ASSERT_TRUE(std::equal(frame.samples.begin(), frame.samples.end(), &sound[frame.position * 160]));
    }
    const std::vector<Index> positions = positions_of(windows);
    EXPECT_EQ(std::adjacent_find(positions.begin(), positions.end(), std::greater_equal<>()),
              positions.end());
    EXPECT_TRUE(std::includes(positions.begin(), positions.end(), spoken.begin(), spoken.end())) << round;
    const std::vector<SpeechWindow> trickled = windows_of(sound, max_frames, round % 2 == 0, 50);
    EXPECT_EQ(trickled.size(), windows.size());
    EXPECT_EQ(positions_of(trickled), positions);
  }
}

}  // namespace
}  // namespace tolka::audio
