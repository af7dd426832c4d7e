// Small parts of Markdown's syntax that both reading and writing need.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/ascii.h"
#include "documents/html/lexer.h"

namespace tolka::documents::markdown {

using html::Token;

// 0 beyond either end.
inline char byte_at(std::string_view text, size_t at) {
  return at < text.size() ? text[at] : '\0';
}

inline bool is_any_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

// The first place from `at` on that has none of `set`.
inline size_t skip(std::string_view text, size_t at, std::string_view set) {
  while (at < text.size() && is_any_of(text[at], set)) ++at;
  return at;
}

// The first place from `at` on that has one of `set`, or else the end.
inline size_t skip_to(std::string_view text, size_t at, std::string_view set) {
  return std::min(text.find_first_of(set, at), text.size());
}

inline bool is_alphanumeric(char c) {
  return is_word_character(c) && c != '_';
}

// These can be escaped with a backslash.
inline bool is_punctuation(char c) {
  return is_any_of(c, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
}

// The size of the bare URL that GitHub would link at `at`, or 0.
size_t url_size(std::string_view text, size_t at);
// Likewise of a footnote's label, with its brackets.
size_t footnote_size(std::string_view text, size_t at);

// With a space for each line end and the markers of the block quotes after it.
std::string on_one_line(std::string_view text);
// The form in which the labels of links are compared.
std::string label_key(std::string_view label);
// The id that GitHub gives to a heading with this text.
std::string slug_of(std::string_view heading);

// Adds tokens for a run of text that holds no span. Escapes and entities are decoded.
void lex_prose(std::string_view source, TextRange span, bool starts_line, std::vector<Token>& tokens);
// Only decodes.
std::string unescaped(std::string_view text);

}  // namespace tolka::documents::markdown
