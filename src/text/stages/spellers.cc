#include "text/stages/spellers.h"

#include <utility>

#include "text/stages/byte_pieces.h"
#include "text/unicode.h"

namespace tolka::text {

Speller spell_byte_level() {
  return [](std::string& piece, bool /*is_first*/) {
    if (std::optional<std::string> bytes = byte_level_bytes(piece)) piece = std::move(*bytes);
  };
}

Speller spell_fallback_bytes() {
  return [](std::string& piece, bool /*is_first*/) {
    if (const std::optional<char> byte = fallback_byte(piece)) piece = *byte;
  };
}

Speller spell_replaced(std::string from, std::string to) {
  return [from = std::move(from), to = std::move(to)](std::string& piece, bool /*is_first*/) {
    replace_all(piece, from, to);
  };
}

Speller spell_space_marks(std::string mark, bool drops_first) {
  return [mark = std::move(mark), drops_first](std::string& piece, bool is_first) {
    replace_all(piece, mark, is_first && drops_first ? "" : " ");
  };
}

Speller spell_wordpieces(std::string prefix, bool cleans_up) {
  return [prefix = std::move(prefix), cleans_up](std::string& piece, bool is_first) {
    if (!is_first)
      piece.compare(0, prefix.size(), prefix) == 0 ? piece.erase(0, prefix.size()) : piece.insert(0, " ");
    if (cleans_up) close_gaps(piece);
  };
}

Speller spell_with_spaces() {
  return [](std::string& piece, bool is_first) {
    if (!is_first) piece.insert(0, " ");
  };
}

}  // namespace tolka::text
