// Voice activity detection (VAD) with no model. Speech rises and falls several times a second, and noise that
// is steady does not. So a frame is active if, in some band, its level is well above both the lowest of the
// two seconds before it and the lowest of the two after. That holds at any volume, and not where noise starts
// or stops. It errs toward keeping: music and clatter are active too.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "audio/log_mel.h"

namespace tolka::audio {

// Frames are those of LogMelWindows.
class VoiceActivity {
 public:
  // LogMelWindows::kHop samples.
  void add_frame(const float* samples);
  void finish();

  // Whether the oldest frame that has not been asked about is active. None until that is settled, which takes
  // two more seconds of sound, or finish().
  std::optional<bool> take_verdict();

 private:
  static constexpr int kBands = 5;
  using Powers = std::array<float, kBands>;

  // Two equal biquads in a row for each band, in direct form I. The bands are the lanes of two vectors.
  class FilterBank {
   public:
    FilterBank();
    Powers energies(const float* samples);

   private:
    using Lanes = float __attribute__((vector_size(16)));
    struct Bands {
      Lanes gain{};
      Lanes feedback[2]{};
      Lanes past[3][2]{};  // The last two inputs, outputs of the first biquad, and outputs of the second.
    };
    std::array<Bands, 2> groups_;
  };

  // The lowest level of each band over a range that only moves forward.
  class SlidingMinimum {
   public:
    void push(Index frame, const Powers& level);
    Powers lowest_from(Index frame);

   private:
    std::array<std::deque<std::pair<Index, float>>, kBands> rising_;
  };

  void judge_next();
  void settle(Index count, bool is_active);

  FilterBank filters_;
  Index frames_ = 0;
  std::deque<Powers> recent_;  // The last frames' energies.
  std::deque<Powers> levels_;  // Mean powers over a tenth of a second, from the first that is not yet judged.
  SlidingMinimum before_;
  SlidingMinimum after_;
  Index judged_ = 0;
  Index run_length_ = 0;  // Of active levels, up to the last that was judged.
  Index settled_ = 0;
  std::deque<bool> verdicts_;
};

}  // namespace tolka::audio
