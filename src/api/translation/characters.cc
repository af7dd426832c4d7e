#include "api/translation/characters.h"

#include <utf8proc.h>

namespace tolka::api {
namespace {

utf8proc_category_t category_of(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

}  // namespace

bool is_capital(char32_t code) {
  return code < 0x80 ? code >= 'A' && code <= 'Z' : category_of(code) == UTF8PROC_CATEGORY_LU;
}

bool is_small_letter(char32_t code) {
  return code < 0x80 ? code >= 'a' && code <= 'z' : category_of(code) == UTF8PROC_CATEGORY_LL;
}

bool is_in_spaced_word(char32_t code) {
  if (code < 0x80) return is_small_letter(code | 0x20) || (code >= '0' && code <= '9');
  // Chinese, Japanese and the scripts of South-East Asia.
  const bool is_unspaced = (code >= 0xe00 && code <= 0x109f) || (code >= 0x1780 && code <= 0x17ff) ||
                           (code >= 0x2e80 && code <= 0x9fff) || (code >= 0xf900 && code <= 0xfaff) ||
                           code >= 0x20000;
  const utf8proc_category_t category = category_of(code);
  return !is_unspaced && category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO &&
         !is_emoji(code);
}

bool is_emoji(char32_t code) {
  constexpr char32_t kKeycap = 0x20e3;
  constexpr char32_t kEmojiStyle = 0xfe0f;
  return (code >= 0x2300 && code <= 0x23ff) || (code >= 0x25a0 && code <= 0x27bf) ||
         (code >= 0x2b00 && code <= 0x2bff) || (code >= 0x1f000 && code <= 0x1faff) ||
         (code >= 0xe0020 && code <= 0xe007f) || code == kKeycap || code == kEmojiStyle;
}

bool has_letter(std::string_view text) {
  return skip_forward(text, 0, [](char32_t code) { return !text::is_letter(code); }) < text.size();
}

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char byte : text) all |= byte;
  return all < 0x80;
}

std::string in_lower_case(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    at += size;
    const bool is_final_sigma = code == U'Σ' && !result.empty() && !text::is_letter(code_at(text, at));
    text::append_utf8(is_final_sigma ? U'ς' : utf8proc_tolower(static_cast<utf8proc_int32_t>(code)), result);
  }
  return result;
}

std::string in_capitals(std::string_view text, std::string_view language) {
  language = language.substr(0, language.find('-'));
  const bool keeps_dot = language == "tr" || language == "az";
  // Greek capitals drop their accents.
  constexpr std::u32string_view kAccented = U"ΆΈΉΊΌΎΏ";
  constexpr std::u32string_view kPlain = U"ΑΕΗΙΟΥΩ";
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    at += size;
    const char32_t capital = keeps_dot && code == 'i' ? U'İ' : text::upper_case(code);
    if (code == U'ß') {
      result += "SS";
    } else {
      const size_t accented = kAccented.find(capital);
      text::append_utf8(accented == std::u32string_view::npos ? capital : kPlain[accented], result);
    }
  }
  return result;
}

}  // namespace tolka::api
