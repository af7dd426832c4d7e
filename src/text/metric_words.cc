#include "text/metric_words.h"

#include "text/unicode.h"

namespace tolka::text {
namespace {

bool is_python_space(char32_t code) {
  return is_space(code) || (code >= 0x1C && code <= 0x1F);
}

bool is_ascii_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_point(char c) {
  return c == '.' || c == ',';
}

enum class Mark { kFirst, kSecond };

// Puts spaces around one of each two neighbours that `fits` accepts. Pairs never overlap, which shows in runs
// of points: "a..1" leaves ".1" whole.
template <typename Fits>
std::string set_apart(std::string_view text, Mark mark, const Fits& fits) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    const char first = text[at];
    if (at + 1 == text.size() || !fits(first, text[at + 1])) {
      result += first;
    } else if (mark == Mark::kFirst) {
      result += {' ', first, ' ', text[++at]};
    } else {
      result += {first, ' ', text[++at], ' '};
    }
  }
  return result;
}

std::string without_markup(std::string_view line) {
  for (Character c; c = character_before(line, line.size()), is_python_space(c.code);)
    line.remove_suffix(c.size);
  std::string text(line);
  replace_all(text, "<skipped>", "");
  replace_all(text, "-\n", "");
  replace_all(text, "&quot;", "\"");
  replace_all(text, "&amp;", "&");
  replace_all(text, "&lt;", "<");
  replace_all(text, "&gt;", ">");
  return text;
}

}  // namespace

std::vector<std::string> words_13a(std::string_view line) {
  std::string text = " ";
  for (const char c : without_markup(line)) {
    if (is_one_of(c, U"!\"#$%&()*+/:;<=>?@[\\]^_`{|}~")) {
      text += {' ', c, ' '};
    } else {
      text += c;
    }
  }
  text += ' ';
  text = set_apart(text, Mark::kSecond, [](char a, char b) { return !is_ascii_digit(a) && is_point(b); });
  text = set_apart(text, Mark::kFirst, [](char a, char b) { return is_point(a) && !is_ascii_digit(b); });
  text = set_apart(text, Mark::kSecond, [](char a, char b) { return is_ascii_digit(a) && b == '-'; });

  std::vector<std::string> words;
  size_t start = 0;
  Character c;
  for (size_t at = 0; c = character_at(text, at), c.size > 0; at += c.size) {
    if (!is_python_space(c.code)) continue;
    if (at > start) words.push_back(text.substr(start, at - start));
    start = at + c.size;
  }
  return words;
}

std::u32string visible_characters(std::string_view line) {
  std::u32string characters;
  for (Character c; c = character_at(line, 0), c.size > 0; line.remove_prefix(c.size)) {
    if (!is_python_space(c.code)) characters += c.code;
  }
  return characters;
}

}  // namespace tolka::text
