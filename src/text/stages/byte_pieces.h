// The two ways in which vocabularies spell bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tolka::text {

// In GPT-2's alphabet, which has a visible character for each byte.
std::string byte_level_piece(unsigned char byte);
// None if the piece is not written in that alphabet.
std::optional<std::string> byte_level_bytes(std::string_view piece);

// As SentencePiece does for characters that it lacks: "<0x0A>".
std::string fallback_piece(unsigned char byte);
std::optional<char> fallback_byte(std::string_view piece);

}  // namespace tolka::text
