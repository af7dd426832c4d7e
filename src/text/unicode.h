#pragma once

#include <string>
#include <string_view>

namespace tolka::text {

// The number of leading bytes that are UTF-8. Overlong forms and surrogates are not.
size_t valid_utf8_length(std::string_view text);
bool is_valid_utf8(std::string_view text);
// How many U+FFFD a character that is cut short becomes: one, as Unicode advises, or one for each byte.
enum class CutShort { kOneMark, kMarkEachByte };
// With U+FFFD in place of each byte that is not UTF-8.
std::string repair_utf8(std::string_view text, CutShort cut_short = CutShort::kOneMark);

// Whether there is nothing but white space and zero-width characters.
bool is_blank(std::string_view text);
// Without the white space at either end.
std::string_view trim(std::string_view text);
std::string_view trim_left(std::string_view text);
std::string_view trim_right(std::string_view text);
// In one pass from the left, so what a replacement brings together stays. `from` is not empty.
void replace_all(std::string& text, std::string_view from, std::string_view to);
// Drops the space before punctuation and English contractions, as transformers does.
void close_gaps(std::string& text);

struct Character {
  char32_t code = 0;
  size_t size = 0;  // In bytes.
};

// The character that starts, or ends, at byte `position`. An invalid byte reads as U+FFFD of size 1, and
// either end of the text as a character of size 0.
Character character_at(std::string_view text, size_t position);
Character character_before(std::string_view text, size_t position);
// The start of the character that holds byte `position`.
size_t character_start(std::string_view text, size_t position);
void append_utf8(char32_t code, std::string& text);

bool is_space(char32_t code);
bool is_zero_width(char32_t code);
bool is_letter(char32_t code);
bool is_digit(char32_t code);
// Accents and vowel signs, which join the letter before them.
bool is_mark(char32_t code);
char32_t upper_case(char32_t code);
// Closing brackets and the quotation marks that close a quotation in most languages.
bool is_closing(char32_t code);
// Commas, colons, semicolons and their like.
bool is_clause_mark(char32_t code);

inline bool is_one_of(char32_t code, std::u32string_view set) {
  return set.find(code) != std::u32string_view::npos;
}

}  // namespace tolka::text
