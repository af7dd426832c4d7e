#pragma once

#include <sys/types.h>

#include <exception>
#include <thread>

#include "core/files.h"
#include "text/input_file.h"

namespace tolka::audio {

// A file with no name, which lives in memory.
Descriptor memory_file(std::string_view contents = {});

// The first sound track of a file as a WAV stream, from the ffmpeg program, which can open nothing else.
class Ffmpeg : public text::ByteStream {
 public:
  struct NotInstalled : std::exception {};

  // Of a regular file. Both throw NotInstalled.
  explicit Ffmpeg(const Descriptor& file);
  // Of a pipe, which is read on another thread from now on.
  explicit Ffmpeg(text::InputFile& pipe);
  ~Ffmpeg() override;

 private:
  void start(int input, const std::vector<std::string>& input_options);
  void feed(const Descriptor& socket);
  bool produce(std::string& output) override;
  // Gives the program's status.
  int finish();

  pid_t child_ = 0;
  Descriptor output_;
  Descriptor errors_ = memory_file();
  text::InputFile* pipe_ = nullptr;
  std::thread feeder_;
  std::exception_ptr feeder_error_;
};

}  // namespace tolka::audio
