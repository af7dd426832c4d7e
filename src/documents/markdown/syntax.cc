#include "documents/markdown/syntax.h"

#include <utf8proc.h>

#include <algorithm>

#include "core/ascii.h"
#include "documents/html/entities.h"
#include "text/unicode.h"

namespace tolka::documents::markdown {
namespace {

// Of a label or an attribute list. It bounds the search for a bracket that is never closed.
constexpr size_t kLongestMarker = 200;

size_t enclosed_size(std::string_view text, size_t at, std::string_view open, std::string_view close,
                     std::string_view forbidden) {
  text = text.substr(at, kLongestMarker);
  if (!starts_with(text, open)) return 0;
  const size_t end = skip_to(text, open.size(), forbidden);
  return end > open.size() && starts_with(text.substr(end), close) ? end + close.size() : 0;
}

// As in ":tada:".
size_t emoji_size(std::string_view text, size_t at) {
  if (text[at] != ':' || is_word_character(byte_at(text, at - 1))) return 0;
  const size_t end = skip(text, at + 1, "abcdefghijklmnopqrstuvwxyz0123456789_+-");
  return end > at + 1 && byte_at(text, end) == ':' && !is_word_character(byte_at(text, end + 1))
             ? end + 1 - at
             : 0;
}

// What GitHub and the site generators read within text. Its span is empty if there is none at `at`.
Token marker_at(std::string_view text, size_t at) {
  const auto token = [&](Token::Kind kind, size_t size, std::string_view name = {}) {
    return Token{
        kind, {at, at + size}, std::string(kind == Token::kObject ? text.substr(at, size) : name), true};
  };
  if (const size_t size = footnote_size(text, at)) return token(Token::kComment, size);
  if (const size_t size = enclosed_size(text, at, "[!", "]", "[] ")) return token(Token::kBreak, size);
  for (const std::string_view open : {"{#", "{ #", "{:", "{."}) {
    if (const size_t size = enclosed_size(text, at, open, "}", "{}")) return token(Token::kBreak, size, "id");
  }
  if (const size_t size = enclosed_size(text, at, "[[", "]]", "[]")) return token(Token::kObject, size);
  if (starts_with(text.substr(at), "[TOC]")) return token(Token::kObject, 5);
  return token(Token::kObject, std::max(url_size(text, at), emoji_size(text, at)));
}

// An escape or an entity at `at`. Its size is 0 if there is neither.
html::Entity escape_at(std::string_view text, size_t at) {
  if (text[at] == '\\' && is_punctuation(byte_at(text, at + 1))) return {2, std::string(1, text[at + 1])};
  if (text[at] != '&') return {};
  html::Entity entity = html::entity_at(text.substr(at));
  return entity.size > 0 && text[at + entity.size - 1] == ';' ? entity : html::Entity();
}

std::string in_lower_case(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    text::append_utf8(static_cast<char32_t>(utf8proc_tolower(static_cast<int32_t>(code))), result);
    at += size;
  }
  return result;
}

}  // namespace

size_t url_size(std::string_view text, size_t at) {
  if (!is_any_of(text[at], "fhw") || is_alphanumeric(byte_at(text, at - 1))) return 0;
  text.remove_prefix(at);
  size_t start = 0;
  for (const std::string_view scheme : {"ftp://", "http://", "https://", "www."}) {
    if (starts_with(text, scheme)) start = scheme.size();
  }
  if (start == 0 || !is_alphanumeric(byte_at(text, start))) return 0;
  size_t end = start;
  for (int depth = 0; end < text.size();) {
    const auto [code, size] = text::character_at(text, end);
    depth += text::is_one_of(code, U"([") ? 1 : text::is_one_of(code, U")]") ? -1 : 0;
    if (depth < 0 || code <= ' ' || text::is_one_of(code, U"<>`|\"") ||
        (code > 0x7f && !text::is_letter(code)))
      break;
    end += size;
  }
  return text.find_last_not_of("?!.,:;*_~'\\", end - 1) + 1;
}

size_t footnote_size(std::string_view text, size_t at) {
  return enclosed_size(text, at, "[^", "]", "[] \t\r\n");
}

std::string on_one_line(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t end = skip_to(text, at, "\r\n");
    result.append(text, at, end - at).append(end < text.size() ? " " : "");
    at = skip(text, end, "\r\n\t >");
  }
  return result;
}

std::string label_key(std::string_view label) {
  std::string key = in_lower_case(on_one_line(label));
  key.erase(std::remove_if(key.begin(), key.end(), [](char c) { return c == ' ' || c == '\t'; }), key.end());
  return key;
}

std::string slug_of(std::string_view heading) {
  const std::string text = in_lower_case(heading);
  std::string slug;
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    if (text::is_letter(code) || text::is_digit(code) || text::is_mark(code) || text::is_one_of(code, U" -_"))
      text::append_utf8(code == ' ' ? '-' : code, slug);
    at += size;
  }
  return slug;
}

void lex_prose(std::string_view source, TextRange span, bool starts_line, std::vector<Token>& tokens) {
  source = source.substr(0, span.end);
  for (const std::string_view admonition : {":::", "!!! ", "??? ", "???+ "}) {
    if (starts_line && starts_with(span.of(source), admonition))
      return html::add_token({Token::kBreak, span, "", true}, tokens);
  }
  for (size_t at = span.begin; at < span.end; at = tokens.back().span.end) {
    const html::Entity escape = escape_at(source, at);
    if (!escape.text.empty()) {
      html::add_text(escape.text, {at, at + escape.size}, tokens);
    } else if (escape.size > 0) {
      html::add_token({Token::kObject, {at, at + escape.size}, std::string(source.substr(at, escape.size))},
                      tokens);
    } else if (Token marker = marker_at(source, at); marker.span.end > at) {
      html::add_token(std::move(marker), tokens);
    } else {
      size_t end = at + 1;
      while (is_alphanumeric(source[at]) && is_alphanumeric(byte_at(source, end))) ++end;
      html::add_text(source.substr(at, end - at), {at, end}, tokens);
    }
  }
}

std::string unescaped(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const html::Entity escape = escape_at(text, at);
    result += escape.text.empty() ? text.substr(at, 1) : escape.text;
    at += escape.text.empty() ? 1 : escape.size;
  }
  return result;
}

}  // namespace tolka::documents::markdown
