#include "text/stages/gpt2_words.h"

#include <utf8proc.h>

#include <array>

#include "text/unicode.h"

namespace tolka::text {
namespace {

enum class Kind { kLetter, kNumeral, kSpace, kMark };

struct Range {
  char32_t first;
  char32_t last;
};

// Hugging Face's tokenizers follow Unicode 16, and utf8proc 2.8 stops at 15.0. These came in between.
constexpr std::array<Range, 22> kNewLetters{
    {{0x1C89, 0x1C8A},   {0xA7CB, 0xA7CD},   {0xA7DA, 0xA7DC},   {0x105C0, 0x105F3}, {0x10D4A, 0x10D65},
     {0x10D6F, 0x10D85}, {0x10EC2, 0x10EC4}, {0x11380, 0x11389}, {0x1138B, 0x1138B}, {0x1138E, 0x1138E},
     {0x11390, 0x113B5}, {0x113B7, 0x113B7}, {0x113D1, 0x113D1}, {0x113D3, 0x113D3}, {0x11BC0, 0x11BE0},
     {0x13460, 0x143FA}, {0x16100, 0x1611D}, {0x16D40, 0x16D6C}, {0x18CFF, 0x18CFF}, {0x1E5D0, 0x1E5ED},
     {0x1E5F0, 0x1E5F0}, {0x2EBF0, 0x2EE5D}}};
constexpr std::array<Range, 7> kNewNumerals{{{0x10D40, 0x10D49},
                                             {0x116D0, 0x116E3},
                                             {0x11BF0, 0x11BF9},
                                             {0x16130, 0x16139},
                                             {0x16D70, 0x16D79},
                                             {0x1CCF0, 0x1CCF9},
                                             {0x1E5F1, 0x1E5FA}}};

template <typename Ranges>
bool is_in(char32_t code, const Ranges& ranges) {
  for (const Range& range : ranges) {
    if (code >= range.first && code <= range.last) return true;
  }
  return false;
}

Kind kind_of(char32_t code) {
  if ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') return Kind::kLetter;
  if (is_letter(code)) return Kind::kLetter;
  if (is_space(code)) return Kind::kSpace;
  const utf8proc_category_t category = utf8proc_category(code);
  if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO) return Kind::kNumeral;
  if (category != UTF8PROC_CATEGORY_CN) return Kind::kMark;
  if (is_in(code, kNewLetters)) return Kind::kLetter;
  return is_in(code, kNewNumerals) ? Kind::kNumeral : Kind::kMark;
}

}  // namespace

std::string_view first_gpt2_word(std::string_view text) {
  if (text.size() <= 1) return text;
  if (text[0] == '\'') {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.substr(0, ending.size()) == ending) return text.substr(0, ending.size());
    }
  }
  size_t last = text[0] == ' ' ? 1 : 0;  // Where the run's last character starts.
  Character c = character_at(text, last);
  const Kind kind = kind_of(c.code);
  size_t end = last + c.size;
  for (; c = character_at(text, end), c.size > 0 && kind_of(c.code) == kind; end += c.size) last = end;
  // A run of white space leaves its last character for what follows.
  return text.substr(0, kind == Kind::kSpace && end < text.size() && last > 0 ? last : end);
}

bool is_numeral(char32_t code) {
  return kind_of(code) == Kind::kNumeral;
}

}  // namespace tolka::text
