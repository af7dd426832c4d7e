#include "serve/sentences.h"

#include <algorithm>

#include "text/segments.h"

namespace tolka::serve {
namespace {

bool has_letter(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const text::Character character = text::character_at(text, at);
    if (text::is_letter(character.code)) return true;
    at += character.size;
  }
  return false;
}

}  // namespace

std::vector<std::string_view> sentences_of(std::string_view text) {
  std::vector<std::string_view> all;
  const auto bytes = [](std::string_view piece) { return static_cast<Index>(piece.size()); };
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of("\n\r\t\v\f", start), text.size());
    for (const std::string_view sentence : text::split_sentences(text.substr(start, end - start))) {
      for (const std::string_view piece : text::split_to_fit(sentence, kMaxSentenceBytes, bytes)) {
        if (has_letter(piece)) all.push_back(piece);
      }
    }
  }
  return all;
}

}  // namespace tolka::serve
