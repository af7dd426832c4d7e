#pragma once

#include <cstdint>
#include <string_view>

#include "formats/bad_file.h"

namespace tolka::formats {

// Reads little-endian fields in order, and throws rather than pass the end.
class ByteReader {
 public:
  // `part` says in messages what the bytes are, such as "the zip directory".
  ByteReader(std::string_view bytes, const char* part) : rest_(bytes), part_(part) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      fail_truncated("{} needs {} more bytes, but {} are left", part_, count, rest_.size());
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  void skip(std::uint64_t count) { take(count); }

  // An unsigned integer of `width` bytes, at most 8.
  std::uint64_t number(size_t width) {
    const std::string_view bytes = take(width);
    std::uint64_t value = 0;
    for (size_t i = 0; i < width; ++i)
      value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    return value;
  }

  // The text before the next line feed, which is consumed too.
  std::string_view line() {
    const size_t length = rest_.find('\n');
    if (length == std::string_view::npos) fail_truncated("{} ends in the middle of a name", part_);
    return take(length + 1).substr(0, length);
  }

 private:
  std::string_view rest_;
  const char* part_;
};

// The reverse of ByteReader::number, for each value and its width.
inline std::string little_endian(std::initializer_list<std::pair<std::uint64_t, size_t>> fields) {
  std::string bytes;
  for (const auto& [value, width] : fields) {
    for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

}  // namespace tolka::formats
