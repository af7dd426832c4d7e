#include "text/word_tokenizer.h"

#include <algorithm>
#include <utility>

#include "text/unicode.h"

namespace tolka::text {

WordTokenizer::WordTokenizer(PieceList list) : list_(std::move(list)) {
  surfaces_.reserve(pieces().size());
  for (const std::string& piece : pieces()) {
    std::string& surface =
        surfaces_.emplace_back(piece.empty() || list_.is_special(piece) ? "" : " " + piece);
    std::replace(surface.begin(), surface.end(), '\r', ' ');
    std::replace(surface.begin(), surface.end(), '\n', ' ');
  }
}

Tokens WordTokenizer::encode(std::string_view text) const {
  Tokens tokens;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (!word.empty()) tokens.push_back(list_.text_id(word));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return tokens;
}

std::string WordTokenizer::decode(const Tokens& tokens) const {
  std::string text;
  for (const int32_t id : tokens) text += bytes_of(id);
  return repair_utf8(text.erase(0, 1));
}

std::string_view WordTokenizer::bytes_of(int32_t id) const {
  if (id < 0 || static_cast<size_t>(id) >= surfaces_.size()) return {};
  return surfaces_[id];
}

}  // namespace tolka::text
