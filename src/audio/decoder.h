#pragma once

#include <sndfile.h>

#include <exception>
#include <memory>
#include <optional>

#include "core/dtype.h"
#include "text/byte_stream.h"

namespace tolka::audio {

// Frames from libsndfile. A frame has a sample of each channel. Its errors do not name the file.
class Decoder {
 public:
  // Null if libsndfile cannot read the regular file, whose descriptor must outlast the result.
  static std::unique_ptr<Decoder> of_file(int descriptor);
  // Reads a WAV or RF64 file from front to back. Null if libsndfile cannot, and nothing is then consumed.
  static std::unique_ptr<Decoder> of_wav_stream(text::ByteStream& bytes);

  int sample_rate() const { return info_.samplerate; }
  int channels() const { return info_.channels; }
  // As the header gives it. None if the file was written as a stream.
  std::optional<Index> frame_count() const { return frame_count_; }
  // Gives fewer than `count` only at the end. Throws if that comes before the header says.
  Index read(float* frames, Index count);

 private:
  void open_stream();
  void read_past_declared_length();
  sf_count_t fetch(char* output, sf_count_t count);

  SF_INFO info_{};
  std::optional<Index> frame_count_;
  Index frames_read_ = 0;

  // While the header is read, nothing is consumed, so libsndfile can seek in it.
  text::ByteStream* bytes_ = nullptr;
  bool is_in_header_ = true;
  sf_count_t consumed_ = 0;
  sf_count_t position_ = 0;
  std::exception_ptr stream_error_;  // It must not pass through libsndfile.

  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
};

}  // namespace tolka::audio
