#pragma once

#include "audio/samples.h"
#include "core/dtype.h"

namespace tolka::audio {

// Whisper's features of a sound, a window at a time. Only about a window of samples is in memory.
class LogMelWindows {
 public:
  static constexpr int kSampleRate = 16000;
  static constexpr int kHop = 160;  // Samples from one frame to the next.

  // `source` has kSampleRate, and a window has `frames`.
  LogMelWindows(SampleSource source, int bins, Index frames);

  // The window at frame `start`, which never goes back: [frames, bins]. A sound shorter than one window is
  // made up to it with silence, and frames after that are zeros. Values are bounded below by the loudest
  // frame so far, where Whisper, with the whole sound at hand, takes the loudest of all.
  std::vector<float> window(Index start);
  // Reads ahead, and gives how many of that window's frames have sound.
  Index frames_with_sound(Index start);
  // Whether the sound is known to end in that window or before.
  bool ends_in(Index start) const { return has_ended_ && length() / kHop <= start + frames_; }
  // The samples read so far.
  Index length() const { return dropped_ + static_cast<Index>(samples_.size()); }

 private:
  struct Filter {
    size_t first = 0;  // Frequency.
    std::vector<double> weights;
  };

  float sample(Index position) const;

  SampleSource source_;
  Index frames_;
  std::vector<Filter> filters_;
  std::vector<float> samples_;
  Index dropped_ = 0;  // From the front of samples_.
  bool has_ended_ = false;
  float loudest_;
};

}  // namespace tolka::audio
