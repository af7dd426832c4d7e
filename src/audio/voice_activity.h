// Voice activity detection (VAD) with no model. Speech rises and falls several times a second, and noise that
// is steady does not. So a frame is active if, in some band, its level is well above both the lowest of the
// two seconds before it and the lowest of the two after. That holds at any volume, and not where noise starts
// or stops. It errs toward keeping: music and clatter are active too.
#pragma once

#include <array>
#include <deque>

#include "audio/log_mel.h"

namespace tolka::audio {

// Frames are those of LogMelWindows, counted from the start of the sound.
struct FrameRange {
  Index start = 0;
  Index end = 0;
};

class VoiceActivity {
 public:
  VoiceActivity();

  // Samples at LogMelWindows::kSampleRate.
  void add(const float* samples, size_t count);
  void finish();

  // Runs of active frames, in order. The last may still grow.
  const std::deque<FrameRange>& runs() const { return runs_; }
  // No run that is not yet listed starts before this frame.
  Index settled() const { return judged_ - run_length_; }
  void forget_before(Index frame);

 private:
  static constexpr int kBands = 5;
  using Powers = std::array<double, kBands>;

  // Two equal biquads in a row.
  struct BandPass {
    double gain = 0;
    std::array<double, 2> feedback{};
    std::array<std::array<double, 2>, 2> states{};

    double filter(double sample);
  };

  void end_frame();
  void judge_next();
  Index level_count() const { return first_level_ + static_cast<Index>(levels_.size()); }

  std::array<BandPass, kBands> filters_;
  Powers energies_{};  // Of the frame under way.
  int frame_samples_ = 0;
  std::deque<Powers> recent_;  // The last frames' energies.
  std::deque<Powers> levels_;  // Mean powers over a tenth of a second, from frame first_level_ on.
  Index first_level_ = 0;
  Index judged_ = 0;
  Index run_length_ = 0;
  std::deque<FrameRange> runs_;
};

}  // namespace tolka::audio
