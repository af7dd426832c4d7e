#pragma once

#include <optional>

#include "audio/voice_activity.h"

namespace tolka::audio {

// Cuts a sound at its long pauses, and leaves those out. Only a few seconds of it are in memory.
class SpeechStretches {
 public:
  // `source` has LogMelWindows::kSampleRate.
  explicit SpeechStretches(SampleSource source) : source_(std::move(source)) {}

  // Skips to the next stretch, once the last has been read to its end, and gives its first frame.
  std::optional<Index> next();
  // A SampleSource of that stretch.
  bool read(std::vector<float>& samples);

  struct Activity {
    FrameRange extent;  // From the first active frame to the last.
    Index frames = 0;   // That are active.
  };

  // In a range that has been read.
  Activity activity_in(FrameRange range) const;
  // No later range starts before `frame`.
  void forget_before(Index frame) { activity_.forget_before(frame); }

 private:
  void fetch();
  // Takes the samples before `frame` out of pending_, and appends them to `output` if there is one.
  void move_to(Index frame, std::vector<float>* output);

  SampleSource source_;
  VoiceActivity activity_;
  std::vector<float> pending_;
  Index position_ = 0;    // Of the first pending sample.
  Index speech_end_ = 0;  // The frame after the last active one that a stretch has taken.
  bool has_ended_ = false;
};

}  // namespace tolka::audio
