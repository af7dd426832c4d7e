#include "text/unicode.h"

#include <utf8proc.h>

#include <array>

namespace tolka::text {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

// The bytes at the start of `text`, which is not UTF-8 there, that could begin a character; at least one.
size_t broken_length(std::string_view text) {
  size_t length = 1;
  for (; length < 3 && length < text.size(); ++length) {
    // From the third byte on, any continuation byte will do.
    const std::string completed = std::string(text.substr(0, length + 1)) + "\x80\x80";
    if (character_at(completed, 0).size == 1) break;
  }
  return length;
}

}  // namespace

size_t valid_utf8_length(std::string_view text) {
  size_t position = 0;
  while (position < text.size()) {
    const Character c = character_at(text, position);
    if (c.code == kReplacement && c.size == 1) break;
    position += c.size;
  }
  return position;
}

bool is_valid_utf8(std::string_view text) {
  return valid_utf8_length(text) == text.size();
}

std::string repair_utf8(std::string_view text, CutShort cut_short) {
  std::string result;
  while (true) {
    const size_t length = valid_utf8_length(text);
    result += text.substr(0, length);
    if (length == text.size()) return result;
    append_utf8(kReplacement, result);
    text.remove_prefix(length);
    text.remove_prefix(cut_short == CutShort::kOneMark ? broken_length(text) : 1);
  }
}

bool is_blank(std::string_view text) {
  for (size_t position = 0; position < text.size();) {
    const Character c = character_at(text, position);
    if (!is_space(c.code) && !is_zero_width(c.code)) return false;
    position += c.size;
  }
  return true;
}

std::string_view trim(std::string_view text) {
  return trim_right(trim_left(text));
}

std::string_view trim_left(std::string_view text) {
  for (Character c; c = character_at(text, 0), is_space(c.code);) text.remove_prefix(c.size);
  return text;
}

std::string_view trim_right(std::string_view text) {
  for (Character c; c = character_before(text, text.size()), is_space(c.code);) text.remove_suffix(c.size);
  return text;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  size_t start = 0;
  for (size_t at = 0; (at = text.find(from, start)) != std::string::npos; start = at + from.size()) {
    result.append(text, start, at - start).append(to);
  }
  text.replace(0, start, result);
}

void close_gaps(std::string& text) {
  for (const std::string_view gap : {" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"}) {
    if (text.find(gap) != std::string::npos) replace_all(text, gap, trim(gap));
  }
}

Character character_at(std::string_view text, size_t position) {
  if (position >= text.size()) return {};
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data()) + position;
  if (*bytes < 0x80) return {*bytes, 1};
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(bytes, text.size() - position, &code);
  if (size <= 0) return {kReplacement, 1};
  return {static_cast<char32_t>(code), static_cast<size_t>(size)};
}

Character character_before(std::string_view text, size_t position) {
  if (position == 0) return {};
  return character_at(text.substr(0, position), character_start(text.substr(0, position), position - 1));
}

size_t character_start(std::string_view text, size_t position) {
  if (position >= text.size()) return text.size();
  size_t start = position;
  while (start > 0 && position - start < 3 && is_continuation(text[start])) --start;
  return start + character_at(text, start).size > position ? start : position;
}

void append_utf8(char32_t code, std::string& text) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  std::array<utf8proc_uint8_t, 4> bytes{};
  const utf8proc_ssize_t size = utf8proc_encode_char(code, bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

bool is_space(char32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool is_zero_width(char32_t code) {
  return code >= 0x80 && utf8proc_get_property(code)->ignorable;
}

bool is_letter(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
}

bool is_mark(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

char32_t upper_case(char32_t code) {
  return utf8proc_toupper(static_cast<utf8proc_int32_t>(code));
}

bool is_digit(char32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_ND;
}

bool is_closing(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_PE || category == UTF8PROC_CATEGORY_PF;
}

bool is_clause_mark(char32_t code) {
  return is_one_of(code, U",;:，、；：،؛՝፣፤၊៖\u0387");
}

}  // namespace tolka::text
