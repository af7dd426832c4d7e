#include "text/stages/token_decoders.h"

#include <utility>

#include "text/stages/byte_pieces.h"
#include "text/unicode.h"

namespace tolka::text {

TokenDecoder byte_level_decoder() {
  return [](std::string& piece, bool /*is_first*/) {
    if (std::optional<std::string> bytes = byte_level_bytes(piece)) piece = std::move(*bytes);
  };
}

TokenDecoder byte_fallback_decoder() {
  return [](std::string& piece, bool /*is_first*/) {
    if (const std::optional<char> byte = fallback_byte(piece)) piece = *byte;
  };
}

TokenDecoder replace_decoder(std::string from, std::string to) {
  return [from = std::move(from), to = std::move(to)](std::string& piece, bool /*is_first*/) {
    replace_all(piece, from, to);
  };
}

TokenDecoder metaspace_decoder(std::string mark, bool drops_first) {
  return [mark = std::move(mark), drops_first](std::string& piece, bool is_first) {
    replace_all(piece, mark, is_first && drops_first ? "" : " ");
  };
}

TokenDecoder wordpiece_decoder(std::string prefix, bool cleans_up) {
  return [prefix = std::move(prefix), cleans_up](std::string& piece, bool is_first) {
    if (!is_first)
      piece.compare(0, prefix.size(), prefix) == 0 ? piece.erase(0, prefix.size()) : piece.insert(0, " ");
    if (cleans_up) close_gaps(piece);
  };
}

TokenDecoder space_decoder() {
  return [](std::string& piece, bool is_first) {
    if (!is_first) piece.insert(0, " ");
  };
}

}  // namespace tolka::text
