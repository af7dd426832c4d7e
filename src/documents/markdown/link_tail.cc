#include "documents/markdown/link_tail.h"

namespace tolka::documents::markdown {
namespace {

// Skips white space, with the markers of block quotes on a new line.
size_t skip_space(std::string_view text, size_t at) {
  at = skip(text, at, " \t");
  return is_any_of(byte_at(text, at), "\r\n") ? skip(text, at, " \t\r\n>") : at;
}

size_t find_unescaped(std::string_view text, size_t at, std::string_view set) {
  while (at < text.size() && !is_any_of(text[at], set))
    at += text[at] == '\\' && is_punctuation(byte_at(text, at + 1)) ? 2 : 1;
  return at;
}

bool has_blank_line(std::string_view text) {
  for (size_t at = skip_to(text, 0, "\r\n"); at < text.size(); at = skip_to(text, at, "\r\n")) {
    at = skip(text, at + (text.substr(at, 2) == "\r\n" ? 2 : 1), " \t>");
    if (is_any_of(byte_at(text, at), "\r\n")) return true;
  }
  return false;
}

}  // namespace

std::optional<Tail> inline_tail_at(std::string_view text, size_t at) {
  if (byte_at(text, at) != '(') return std::nullopt;
  const size_t start = at;
  at = skip_space(text, at + 1);
  if (byte_at(text, at) == '<') {
    at = find_unescaped(text, at + 1, "<>\r\n");
    if (byte_at(text, at++) != '>') return std::nullopt;
  } else {
    constexpr int kMaxDepth = 32;
    for (int depth = 0;; ++at) {
      at = find_unescaped(text, at, "() \t\r\n");
      const char c = byte_at(text, at);
      if (c != '(' && depth == 0) break;
      depth += c == '(' ? 1 : -1;
      if (!is_any_of(c, "()") || depth > kMaxDepth) return std::nullopt;
    }
  }
  Tail tail{skip_space(text, at)};
  if (const char quote = byte_at(text, tail.end); tail.end > at && is_any_of(quote, "\"'(")) {
    tail.title = {tail.end + 1,
                  find_unescaped(text, tail.end + 1, quote == '(' ? "()" : std::string(1, quote))};
    tail.end = skip_space(text, tail.title.end + 1);
  }
  if (byte_at(text, tail.end) != ')' || has_blank_line(text.substr(start, tail.end - start)))
    return std::nullopt;
  ++tail.end;
  return tail;
}

Tail tail_at(std::string_view text, size_t at) {
  if (const std::optional<Tail> tail = inline_tail_at(text, at)) return *tail;
  if (byte_at(text, at) != '[') return {at};
  const size_t end = find_unescaped(text, at + 1, "[]");
  return {byte_at(text, end) == ']' && !has_blank_line(text.substr(at, end - at)) ? end + 1 : at};
}

}  // namespace tolka::documents::markdown
