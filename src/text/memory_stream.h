#pragma once

#include "text/byte_stream.h"

namespace tolka::text {

// Hands out bytes that outlast it, `step` at a time, as a pipe may.
class MemoryStream : public ByteStream {
 public:
  explicit MemoryStream(std::string_view bytes, size_t step = kChunkBytes) : bytes_(bytes), step_(step) {}

 private:
  bool produce(std::string& output) override {
    const std::string_view part = bytes_.substr(0, step_);
    output += part;
    bytes_.remove_prefix(part.size());
    return !part.empty();
  }

  std::string_view bytes_;
  size_t step_;
};

}  // namespace tolka::text
