#pragma once

#include <fmt/format.h>

#include <string>

namespace tolka::testing {

// A protocol-buffer field of fewer than 128 bytes.
inline std::string field(int number, const std::string& contents) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(contents.size())} + contents;
}

enum PieceType : char { kNormal = 1, kUnknown = 2, kControl = 3, kByte = 6 };

// Every piece scores -1, so the fewest pieces win.
inline std::string piece_field(const std::string& text, PieceType type = kNormal) {
  using namespace std::string_literals;
  return field(1, field(1, text) + "\x15\0\0\x80\xBF\x18"s + static_cast<char>(type));
}

// Ids: <pad> 0, </s> 1, <unk> 2, ▁ 3, ▁the 4, ▁cat 5, s 6, ▁dog 7, then any bytes from 8.
inline std::string tiny_model(bool with_bytes = false) {
  std::string model =
      piece_field("<pad>", kControl) + piece_field("</s>", kControl) + piece_field("<unk>", kUnknown);
  for (const char* text : {"▁", "▁the", "▁cat", "s", "▁dog"}) model += piece_field(text);
  for (int byte = 0; with_bytes && byte < 256; ++byte)
    model += piece_field(fmt::format("<0x{:02X}>", byte), kByte);
  const std::string byte_fallback_option = "\x98\x02\x01";
  return model + field(2, with_bytes ? byte_fallback_option : "") + field(3, field(1, "identity"));
}

}  // namespace tolka::testing
