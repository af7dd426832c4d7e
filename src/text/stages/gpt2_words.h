#pragma once

#include <string_view>

namespace tolka::text {

// The first of the words into which GPT-2 cuts a text before it merges bytes; empty only if the text is. A
// word is an English contraction such as 's, a run of letters, of numerals or of other marks with at most one
// space in front, or a run of white space. A byte that is not UTF-8 counts as a mark.
std::string_view first_gpt2_word(std::string_view text);

bool is_numeral(char32_t code);

}  // namespace tolka::text
