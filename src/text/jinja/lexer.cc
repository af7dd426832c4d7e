#include "text/jinja/lexer.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::text::jinja {
namespace {

using Kind = Lexeme::Kind;
constexpr size_t kNowhere = std::string_view::npos;

bool is_decimal(char c) {
  return c >= '0' && c <= '9';
}

size_t after_spaces(std::string_view text, size_t at) {
  for (Character c; (c = character_at(text, at)).size > 0 && is_python_space(c.code);) at += c.size;
  return at;
}

size_t before_spaces(std::string_view text) {
  size_t end = text.size();
  for (Character c; (c = character_before(text, end)).size > 0 && is_python_space(c.code);) end -= c.size;
  return end;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Lexeme> run() && {
    while (at_ < source_.size()) {
      size_t tag = source_.find('{', at_);
      while (tag != kNowhere && std::string_view("{%#").find(peek(tag + 1)) == kNowhere)
        tag = source_.find('{', tag + 1);
      read_data(tag);
      if (tag == kNowhere) break;
      if (source_[tag + 1] == '#') {
        skip_comment();
      } else if (source_[tag + 1] != '%' || !read_raw()) {
        read_tag(source_[tag + 1] == '%');
      }
    }
    add(Kind::kEnd, "");
    return std::move(lexemes_);
  }

 private:
  char peek(size_t at) const { return at < source_.size() ? source_[at] : '\0'; }
  bool has(size_t at, std::string_view text) const { return starts_with(source_.substr(at), text); }
  static bool is_sign(char c) { return c == '-' || c == '+'; }

  int line() {
    line_ += static_cast<int>(std::count(source_.begin() + counted_, source_.begin() + at_, '\n'));
    counted_ = at_;
    return line_;
  }
  void add(Kind kind, std::string_view text) { lexemes_.push_back({kind, std::string(text), line()}); }
  [[noreturn]] void refuse(std::string_view why) { fail("line {}: {}", line(), why); }

  // Up to the tag that opens at `tag`, and then past its opening.
  void read_data(size_t tag) {
    std::string_view data = source_.substr(at_, tag - at_);
    const char sign = tag != kNowhere ? peek(tag + 2) : '+';
    if (sign == '-') {
      data = data.substr(0, before_spaces(data));
    } else if (sign != '+' && source_[tag + 1] != '{') {
      const size_t line_start = data.rfind('\n') + 1;
      const bool starts_line = line_start > 0 || at_ == 0 || source_[at_ - 1] == '\n';
      if (starts_line && after_spaces(data, line_start) == data.size()) data = data.substr(0, line_start);
    }
    if (!data.empty()) add(Kind::kData, data);
    at_ = tag == kNowhere ? source_.size() : tag + (is_sign(sign) ? 3 : 2);
  }

  // Goes past `closing`, if it is at `at` with or without a sign, and past the white space that it strips.
  bool close(size_t at, std::string_view closing, bool trims_line_end) {
    const char sign = is_sign(peek(at)) ? source_[at++] : ' ';
    if (!has(at, closing) || (sign == '+' && !trims_line_end)) return false;
    at_ = sign == '-' ? after_spaces(source_, at + 2) : at + 2;
    if (sign == ' ' && trims_line_end && peek(at_) == '\n') ++at_;
    return true;
  }

  void skip_comment() {
    const size_t end = source_.find("#}", at_);
    if (end == kNowhere) refuse("a comment does not end");
    close(end > at_ && is_sign(source_[end - 1]) ? end - 1 : end, "#}", /*trims_line_end=*/true);
  }

  // The position after `word` and the white space around it; kNowhere if it is not at `at`.
  size_t after_word(size_t at, std::string_view word) const {
    at = after_spaces(source_, at);
    return has(at, word) ? after_spaces(source_, at + word.size()) : kNowhere;
  }

  bool read_raw() {
    const size_t after = after_word(at_, "raw");
    if (after == kNowhere || !close(after, "%}", /*trims_line_end=*/false)) return false;
    for (size_t tag = source_.find("{%", at_); tag != kNowhere; tag = source_.find("{%", tag + 1)) {
      const size_t end = after_word(tag + (is_sign(peek(tag + 2)) ? 3 : 2), "endraw");
      if (end == kNowhere || !has(is_sign(peek(end)) ? end + 1 : end, "%}")) continue;
      read_data(tag);
      return close(end, "%}", /*trims_line_end=*/true);
    }
    refuse("'raw' has no 'endraw'");
  }

  void read_tag(bool is_statement) {
    add(is_statement ? Kind::kOpenStatement : Kind::kOpenOutput, "");
    for (int open_braces = 0;;) {
      at_ = after_spaces(source_, at_);
      if (at_ == source_.size()) refuse("a tag does not end");
      if (open_braces == 0 && close(at_, is_statement ? "%}" : "}}", is_statement)) break;
      const char c = source_[at_];
      open_braces += c == '{' ? 1 : c == '}' ? -1 : 0;
      if (c == '"' || c == '\'') {
        read_string();
      } else if (is_decimal(c)) {
        read_number();
      } else {
        read_name_or_operator();
      }
    }
    add(Kind::kClose, "");
  }

  void read_name_or_operator() {
    size_t end = at_;
    while (is_word_character(peek(end))) ++end;
    const Kind kind = end > at_ ? Kind::kName : Kind::kOperator;
    if (kind == Kind::kOperator) {
      const auto pairs = {"==", "!=", "<=", ">=", "//", "**"};
      const bool is_pair =
          std::any_of(pairs.begin(), pairs.end(), [&](const char* two) { return has(at_, two); });
      end += is_pair ? 2 : character_at(source_, at_).size;
    }
    add(kind, source_.substr(at_, end - at_));
    at_ = end;
  }

  void read_number() {
    const bool is_index = source_[at_ - 1] == '.';  // As in pair.0.
    std::string text;
    const auto read_digits = [&](size_t lead) {
      text += source_.substr(at_, lead);
      for (at_ += lead; is_decimal(peek(at_)) || (peek(at_) == '_' && is_decimal(peek(at_ + 1))); ++at_) {
        if (source_[at_] != '_') text += source_[at_];
      }
    };
    read_digits(0);
    if (!is_index && peek(at_) == '.' && is_decimal(peek(at_ + 1))) read_digits(1);
    const size_t lead = is_sign(peek(at_ + 1)) ? 2 : 1;
    if (!is_index && (peek(at_) == 'e' || peek(at_) == 'E') && is_decimal(peek(at_ + lead)))
      read_digits(lead);
    add(Kind::kNumber, text);
  }

  void read_string() {
    const char quote = source_[at_++];
    std::string text;
    while (peek(at_) != quote) {
      if (at_ + 1 >= source_.size()) refuse("a string does not end");
      const char c = source_[at_++];
      c == '\\' ? read_escape(text) : text.push_back(c);
    }
    ++at_;
    add(Kind::kString, text);
  }

  void read_escape(std::string& text) {
    const char c = source_[at_];
    if (const size_t simple = std::string_view("\\'\"abfnrtv\n").find(c); simple != kNowhere) {
      if (c != '\n') text += "\\'\"\a\b\f\n\r\t\v"[simple];
      ++at_;
      return;
    }
    if (c == 'N') refuse("the escape \\N is not supported");
    const size_t hex_digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (hex_digits == 0 && (c < '0' || c > '7')) return text.push_back('\\');
    const std::string_view digits =
        hex_digits > 0 ? source_.substr(++at_, hex_digits) : source_.substr(at_, 3);
    uint32_t code = 0;
    const size_t read =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, hex_digits > 0 ? 16 : 8).ptr -
        digits.data();
    if (read < hex_digits || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
      refuse("an escape names no character");
    append_utf8(code, text);
    at_ += read;
  }

  std::string_view source_;
  size_t at_ = 0;
  size_t counted_ = 0;  // Up to here, the lines are counted.
  int line_ = 1;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

bool is_python_space(char32_t code) {
  return is_space(code) || (code >= 0x1c && code <= 0x1f);
}

std::vector<Lexeme> lex(std::string_view source) {
  require(is_valid_utf8(source), "it is not UTF-8");
  std::string text(source);
  replace_all(text, "\r\n", "\n");
  replace_all(text, "\r", "\n");
  if (ends_with(text, "\n")) text.pop_back();
  return Lexer(text).run();
}

}  // namespace tolka::text::jinja
