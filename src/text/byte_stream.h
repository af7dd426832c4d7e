#pragma once

#include <string>
#include <string_view>

namespace tolka::text {

// One stage on the way from a file to UTF-8: reading, inflating or decoding. A stage hands on all the good
// bytes that it has before it waits for more, and before it throws. Its errors do not name the file.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  // The bytes that have arrived and are not yet consumed. Valid until the stream is next filled.
  std::string_view pending() const { return std::string_view(buffer_).substr(start_); }
  void consume(size_t count);
  // Waits for at least one more byte; false at the end.
  bool fill();
  // Whether the unconsumed bytes start with `pattern`, in which '?' stands for any byte but a line feed.
  // Waits only while the answer is open, so never once a line is complete.
  bool starts_with(std::string_view pattern);
  // The share of all bytes so far that has been consumed.
  double share_consumed() const;

 protected:
  static constexpr size_t kChunkBytes = 64 << 10;

 private:
  // Appends some bytes, perhaps none; false at the end.
  virtual bool produce(std::string& output) = 0;

  std::string buffer_;
  size_t start_ = 0;
  size_t consumed_ = 0;
  bool ended_ = false;
};

}  // namespace tolka::text
