#pragma once

#include <deque>
#include <vector>

#include "audio/voice_activity.h"

namespace tolka::audio {

struct Frame {
  std::array<float, LogMelWindows::kHop> samples;
  Index position;  // In frames from the start of the sound.
  bool is_active;
};

// Frames in order, but with the middle of each long pause left out.
using SpeechWindow = std::vector<Frame>;

// Whisper's features of a window, made up to `frames` with silence: [frames, bins].
std::vector<float> log_mel(const SpeechWindow& window, int bins, Index frames);

// Finds the speech in a sound, and packs it into windows that end at pauses. Only about a window of it is in
// memory.
class SpeechWindows {
 public:
  // A pause of so many frames parts the text, and ends a window of a live sound.
  static constexpr Index kLongPause = 400;

  // `source` has LogMelWindows::kSampleRate. The speech of a live one does not wait for a window to fill.
  SpeechWindows(SampleSource source, Index max_frames, bool is_live)
      : source_(std::move(source)), max_frames_(max_frames), is_live_(is_live) {}

  // It has an active frame. None at the end of the sound.
  std::optional<SpeechWindow> next();
  // Whether the last window ended for lack of room.
  bool was_full() const { return was_full_; }

 private:
  bool read_frame();
  void place(const Frame& frame);
  Index best_cut() const;

  SampleSource source_;
  Index max_frames_;
  bool is_live_;
  bool source_has_ended_ = false;
  std::vector<float> samples_;  // From the source. Those before `used_` are in frames.
  size_t used_ = 0;
  Index frames_read_ = 0;
  VoiceActivity activity_;
  std::deque<Frame> unjudged_;
  std::deque<Frame> pause_;  // What is kept of the pause under way, if speech follows.
  Index pause_length_ = kLongPause;
  SpeechWindow held_;
  bool was_full_ = false;
};

}  // namespace tolka::audio
