#pragma once

#include <string>
#include <string_view>

#include "core/files.h"

namespace tolka::corpus {

// Reads `count` bytes at `offset`, or throws. `name` is for the message.
void read_at(int fd, Index offset, Index count, char* bytes, const std::string& name);

// A temporary file with no name, so that it goes with the process however that ends. It is written first,
// then flushed, and may then be read by any number of threads.
class ScratchFile {
 public:
  explicit ScratchFile(const Path& folder);

  void append(std::string_view bytes);
  void flush();
  Index size() const { return size_; }

  void read(Index offset, Index count, char* bytes) const;
  // Lets the disk start on bytes that will soon be read.
  void expect(Index offset, Index count) const;

 private:
  std::string name_;
  Descriptor file_;
  std::string buffer_;
  Index size_ = 0;
};

}  // namespace tolka::corpus
