#include "documents/html/entities.h"

#include <md4c-html.h>

#include <algorithm>

#include "core/ascii.h"
#include "documents/document.h"
#include "documents/html/lexer.h"
#include "text/unicode.h"

namespace tolka::documents::html {
namespace {

// md4c has the standard's table, but shows it only through its renderer.
std::string text_of_name(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kEscaped[] = {
      {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}};
  const std::string entity = "&" + std::string(name) + ";";
  for (const auto& [known, text] : kEscaped) {
    if (known == entity) return std::string(text);
  }
  std::string html;
  const auto append = [](const char* text, MD_SIZE size, void* to) {
    static_cast<std::string*>(to)->append(text, size);
  };
  md_html(entity.data(), static_cast<MD_SIZE>(entity.size()), append, &html, 0, 0);
  if (!starts_with(html, "<p>") || !ends_with(html, "</p>\n")) return "";
  html = html.substr(3, html.size() - 8);
  for (const auto& [known, text] : kEscaped) text::replace_all(html, known, text);
  return html == entity ? "" : html;
}

// Those that HTML 3.2 had for Latin-1, and not their later synonyms.
bool needs_no_semicolon(std::string_view name, std::string_view text) {
  const text::Character first = text::character_at(text, 0);
  return first.size == text.size() && !is_among(" Dot angst die div half pm strns ", name) &&
         ((first.code >= 0xa0 && first.code <= 0xff) || text::is_one_of(first.code, U"&<>\""));
}

// Browsers read the second block of controls as Windows-1252 does.
std::string text_of_number(uint32_t code) {
  if (code >= 0x80 && code < 0xa0 && !text::is_one_of(code, U"\x81\x8d\x8f\x90\x9d"))
    return decoded(std::string(1, static_cast<char>(code)), "windows-1252");
  std::string text;
  if (text::is_one_of(code, U"\t\n\r") || (code >= ' ' && code < 0x7f) || (code >= 0xa0 && code < 0xd800) ||
      (code >= 0xe000 && code <= 0x10ffff))
    text::append_utf8(code, text);
  return text;
}

Entity number_at(std::string_view text) {
  const bool is_hexadecimal = lower_case(text.substr(2, 1)) == "x";
  const char* digits = text.data() + (is_hexadecimal ? 3 : 2);
  uint32_t code = 0;
  const char* end = std::from_chars(digits, text.data() + text.size(), code, is_hexadecimal ? 16 : 10).ptr;
  if (end == digits) return {};
  const auto size = static_cast<size_t>(end - text.data());
  return {size + (text.substr(size, 1) == ";" ? 1 : 0), text_of_number(code)};
}

}  // namespace

Entity entity_at(std::string_view text, bool is_in_attribute) {
  constexpr size_t kLongest = 48;
  constexpr size_t kLongestWithoutSemicolon = 6;
  if (text.substr(1, 1) == "#") return number_at(text);
  size_t end = 1;
  while (end < std::min(text.size(), kLongest) && is_word_character(text[end])) ++end;
  const std::string_view name = text.substr(1, end - 1);
  if (!name.empty() && text.substr(end, 1) == ";") return {end + 1, text_of_name(name)};
  for (size_t size = std::min(name.size(), kLongestWithoutSemicolon); size >= 2; --size) {
    if (is_in_attribute && (size < name.size() || text.substr(end, 1) == "=")) break;
    std::string found = text_of_name(name.substr(0, size));
    if (needs_no_semicolon(name.substr(0, size), found)) return {size + 1, std::move(found)};
  }
  return {};
}

std::string escaped(std::string_view text, bool is_xml, char quote) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    if (code == '&') {
      result += "&amp;";
    } else if (code == '<' || code == '>') {
      result += code == '<' ? "&lt;" : "&gt;";
    } else if (quote != 0 && text[at] == quote) {
      result += quote == '"' ? "&quot;" : "&#39;";
    } else if (code == 0xa0) {
      result += is_xml ? "&#160;" : "&nbsp;";
    } else if (code == '\n' && quote != 0) {
      result += "&#10;";
    } else if (code < ' ' || code == 0xfffe || code == 0xffff) {
      result += ' ';  // XML has no way to spell most of these.
    } else {
      result += text.substr(at, size);
    }
    at += size;
  }
  return result;
}

}  // namespace tolka::documents::html
