#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "text/byte_stream.h"

namespace tolka::text {

// The bytes of a file, a pipe or a terminal. "-" is standard input.
class InputFile : public ByteStream {
 public:
  explicit InputFile(const std::string& path);

  const std::string& name() const { return name_; }
  bool is_regular() const { return size_.has_value(); }
  // For a regular file, the share that has been fetched.
  double share_fetched() const;

  // From any thread: ends the stream, and any wait for it.
  void interrupt();
  bool interrupted() const { return interrupted_; }

 private:
  bool produce(std::string& output) override;

  std::string name_;
  Descriptor file_;
  Descriptor wakeup_;
  std::optional<Index> size_;
  Index fetched_ = 0;
  std::vector<char> chunk_;
  std::atomic<bool> interrupted_{false};
};

}  // namespace tolka::text
