#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "audio/samples.h"

namespace tolka::audio {

// The sound of any sound or video file as one channel, decoded as it is read.
class SoundFile {
 public:
  // It may be a pipe, and "-" is standard input. Errors name the file.
  static SoundFile open(const std::string& path);
  // `bytes` must outlast the result. Errors start with `name`.
  static SoundFile of_bytes(std::string_view bytes, const std::string& name);

  SoundFile(SoundFile&& other) noexcept;
  ~SoundFile();

  int sample_rate() const;
  // 0 if it is unknown.
  double seconds() const;
  double seconds_read() const;
  // Whether it can be read only once, and may be recorded as it is read.
  bool is_pipe() const;
  // From any thread: ends a pipe, and any wait for it.
  void interrupt();
  // A SampleSource.
  bool read(std::vector<float>& samples);

 private:
  struct State;
  explicit SoundFile(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tolka::audio
