#pragma once

#include <array>
#include <cstdint>

#include "formats/containers/byte_reader.h"

namespace tolka::formats::llmc {

// Every file opens with 256 integers, of which the first says what it is. No kind uses more than these.
using Header = std::array<int32_t, 8>;
constexpr size_t kHeaderBytes = 1024;

inline Header read_header(ByteReader& reader) {
  ByteReader fields(reader.take(kHeaderBytes), "the header");
  Header header{};
  for (int32_t& field : header) field = static_cast<int32_t>(fields.number(4));
  return header;
}

inline std::string header_bytes(const Header& header) {
  std::string bytes;
  for (const int32_t field : header) bytes += little_endian({{field, 4}});
  bytes.resize(kHeaderBytes);
  return bytes;
}

inline bool has_magic(std::string_view start, int32_t magic) {
  return start.substr(0, 4) == little_endian({{magic, 4}});
}

}  // namespace tolka::formats::llmc
