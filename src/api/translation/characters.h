// The classes of characters that the pipeline tells apart.
#pragma once

#include "api/translation/span.h"
#include "text/unicode.h"

namespace tolka::api {

// Holds the place of a document's object in a passage's text.
constexpr std::string_view kObjectMark = "\uFFFC";

bool is_capital(char32_t code);
bool is_small_letter(char32_t code);
inline bool is_cased(char32_t code) {
  return is_capital(code) || is_small_letter(code);
}
// A letter, digit or accent of a script that puts spaces between its words.
bool is_in_spaced_word(char32_t code);
// Part of an emoji, or a like pictograph.
bool is_emoji(char32_t code);

bool has_letter(std::string_view text);
bool is_ascii(std::string_view text);
std::string in_lower_case(std::string_view text);
// `language` is a BCP 47 tag, or empty.
std::string in_capitals(std::string_view text, std::string_view language);

// The end of the characters from `at` on that match, and the start of those before `at`.
template <typename Predicate>
size_t skip_forward(std::string_view text, size_t at, const Predicate& matches) {
  for (text::Character c; c = text::character_at(text, at), c.size > 0 && matches(c.code);) at += c.size;
  return at;
}
template <typename Predicate>
size_t skip_back(std::string_view text, size_t at, const Predicate& matches) {
  for (text::Character c; c = text::character_before(text, at), c.size > 0 && matches(c.code);) at -= c.size;
  return at;
}

inline char32_t code_at(std::string_view text, size_t at) {
  return text::character_at(text, at).code;
}
inline char32_t code_before(std::string_view text, size_t at) {
  return text::character_before(text, at).code;
}

}  // namespace tolka::api
