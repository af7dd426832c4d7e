#pragma once

#include "core/destination.h"

namespace tolka::cli {

// Buffered lines to a Destination, or to standard output for "-". It refuses to be any file in its thread's
// ReadLog, and looks again before the first byte goes out.
class OutputFile {
 public:
  // It also refuses to be one of `others`.
  explicit OutputFile(const std::string& path, const std::vector<std::string>& others = {});

  // For a refusal that need not wait for the first result.
  void refuse_if_read() const { destination_.refuse_if_among(ReadLog::files()); }

  bool is_terminal() const { return destination_.is_terminal(); }
  void write(std::string_view text) { buffer_ += text; }
  void write_line(std::string_view line);
  void flush();
  // Flushes, and puts the result in place of an old file.
  void close();

 private:
  void send(std::string_view bytes);

  Destination destination_;
  bool has_begun_ = false;
  std::string buffer_;
};

}  // namespace tolka::cli
