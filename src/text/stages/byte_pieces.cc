#include "text/stages/byte_pieces.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "text/unicode.h"

namespace tolka::text {
namespace {

// A byte that is visible in Latin-1 is that character, and the others are numbered from U+0100.
struct Alphabet {
  std::array<char32_t, 256> characters{};
  std::array<int, 512> bytes{};  // By character, or -1.

  constexpr Alphabet() {
    for (int& byte : bytes) byte = -1;
    char32_t spare = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
      const bool is_visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      characters[byte] = is_visible ? byte : spare++;
      bytes[characters[byte]] = byte;
    }
  }
};

constexpr Alphabet kAlphabet;

}  // namespace

std::string byte_level_piece(unsigned char byte) {
  std::string piece;
  append_utf8(kAlphabet.characters[byte], piece);
  return piece;
}

std::optional<std::string> byte_level_bytes(std::string_view piece) {
  std::string bytes;
  for (size_t position = 0; position < piece.size();) {
    const Character c = character_at(piece, position);
    if (c.code >= kAlphabet.bytes.size() || kAlphabet.bytes[c.code] < 0) return std::nullopt;
    bytes += static_cast<char>(kAlphabet.bytes[c.code]);
    position += c.size;
  }
  return bytes;
}

std::string fallback_piece(unsigned char byte) {
  return fmt::format("<0x{:02X}>", byte);
}

std::optional<char> fallback_byte(std::string_view piece) {
  if (piece.size() != 6 || piece.substr(0, 3) != "<0x" || piece[5] != '>') return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&piece[3], &piece[5], byte, 16).ptr != &piece[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace tolka::text
