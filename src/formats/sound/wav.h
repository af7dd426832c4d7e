#pragma once

#include <optional>

#include "core/dtype.h"
#include "formats/sound/samples.h"
#include "text/byte_stream.h"

namespace tolka::formats {

// Reads a WAV or RF64 file from front to back, so it may be a pipe. Its errors do not name the file.
class WavReader {
 public:
  // Reads up to the first sample.
  explicit WavReader(text::ByteStream& bytes);

  int sample_rate() const { return rate_; }
  // None if the file was written as a stream. It then lasts until its bytes end.
  std::optional<double> seconds() const;
  // A SampleSource of the mean of the channels.
  bool read(std::vector<float>& samples);

 private:
  std::string take(size_t count);
  void skip(uint64_t count);
  void read_format(std::string_view format);

  text::ByteStream& bytes_;
  int rate_ = 0;
  size_t channels_ = 0;
  size_t sample_bytes_ = 0;
  double (*decode_)(const char* bytes, size_t count) = nullptr;
  std::optional<uint64_t> frames_;  // A frame has a sample of each channel.
  uint64_t frames_read_ = 0;
};

}  // namespace tolka::formats
