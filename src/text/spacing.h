#pragma once

#include "text/unicode.h"

namespace tolka::text {

// Chinese and Japanese put no space between words or sentences.
inline bool is_unspaced(char32_t code) {
  return (code >= 0x3000 && code <= 0x30ff) || (code >= 0x4e00 && code <= 0x9fff) ||
         (code >= 0xff00 && code <= 0xff65);
}

// Spaces that do not break, and those of other scripts, stay within their words.
inline bool separates_words(char32_t code) {
  return code <= ' ' || is_one_of(code, U"\u0085\u2028\u2029");
}

inline bool ends_without_space(std::string_view text) {
  return is_unspaced(character_before(text, text.size()).code);
}

}  // namespace tolka::text
