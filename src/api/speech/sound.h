#pragma once

#include "audio/sound_file.h"
#include "tolka/transcriber.h"

namespace tolka::api {

// A sound to transcribe, at Whisper's sample rate. A fault in its file ends it, so what comes before is not
// lost.
class Sound {
 public:
  explicit Sound(std::shared_ptr<audio::SoundFile> file);
  // The samples must outlast it.
  Sound(const std::vector<float>& samples, int sample_rate);

  // A SampleSource.
  bool read(std::vector<float>& samples);
  // As SoundFile's.
  double seconds() const { return seconds_; }
  bool is_live() const { return file_ && file_->is_pipe(); }
  void interrupt() const;

  // Sets the transcript's `seconds` and `error`, by what has been read.
  void describe(Transcript& transcript) const;

 private:
  std::shared_ptr<audio::SoundFile> file_;
  audio::SampleSource source_;
  double seconds_;
  std::string error_;
};

}  // namespace tolka::api
