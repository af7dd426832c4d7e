#include "text/byte_stream.h"

namespace tolka::text {

void ByteStream::consume(size_t count) {
  start_ += count;
  consumed_ += count;
}

bool ByteStream::fill() {
  buffer_.erase(0, start_);
  start_ = 0;
  const size_t old_size = buffer_.size();
  while (!ended_ && buffer_.size() == old_size) ended_ = !produce(buffer_);
  return buffer_.size() > old_size;
}

bool ByteStream::starts_with(std::string_view pattern) {
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (i == pending().size() && !fill()) return false;
    const char byte = pending()[i];
    if (pattern[i] == '?' ? byte == '\n' : byte != pattern[i]) return false;
  }
  return true;
}

double ByteStream::share_consumed() const {
  if (pending().empty()) return 1;
  return static_cast<double>(consumed_) / static_cast<double>(consumed_ + pending().size());
}

}  // namespace tolka::text
