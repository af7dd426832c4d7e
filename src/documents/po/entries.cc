#include "documents/po/entries.h"

#include "core/ascii.h"
#include "core/error.h"
#include "text/split.h"
#include "text/unicode.h"

namespace tolka::documents::po {
namespace {

constexpr std::string_view kEscapeLetters = "abfnrtv\\\"";
constexpr std::string_view kEscapedBytes = "\a\b\f\n\r\t\v\\\"";

class Parser {
 public:
  Parser(std::string_view text, size_t start) : text_(text), at_(start), lines_(text) {}

  std::vector<Entry> entries() {
    std::vector<Entry> all;
    while (true) {
      Entry entry;
      read_comments(entry);
      if (at_ == text_.size()) return all;
      if (field("domain")) continue;
      entry.context = field("msgctxt");
      entry.id = required("msgid");
      entry.plural_id = field("msgid_plural");
      entry.translations.push_back(required(entry.plural_id ? "msgstr[0]" : "msgstr"));
      while (entry.plural_id) {
        std::optional<Field> form = field(fmt::format("msgstr[{}]", entry.translations.size()));
        if (!form) break;
        entry.translations.push_back(std::move(*form));
      }
      all.push_back(std::move(entry));
    }
  }

  std::optional<Field> string() {
    skip_space();
    if (!sees("\"")) return {};
    Field string{{at_++, 0}, ""};
    while (!sees("\"")) {
      if (at_ == text_.size() || sees("\n") || sees("\r")) {
        fail("line {}: a string has no closing quotation mark", line());
      }
      const char c = text_[at_++];
      if (c == '\\') {
        read_escape(string.value);
      } else {
        string.value += c;
      }
    }
    string.range.end = ++at_;
    return string;
  }

 private:
  Index line() { return lines_.line_at(at_); }
  bool sees(std::string_view token) const { return starts_with(text_.substr(at_), token); }
  size_t line_end() const { return std::min(text_.find_first_of("\r\n", at_), text_.size()); }
  void skip_space() { at_ = std::min(text_.find_first_not_of(" \t\r\n\f\v\x1a", at_), text_.size()); }

  void read_comments(Entry& entry) {
    std::optional<size_t> previous_start;
    for (skip_space(); sees("#"); at_ = line_end(), skip_space()) {
      if (sees("#~")) {  // The comments so far were those of an obsolete entry.
        entry = {};
        previous_start.reset();
      } else if (sees("#|") && !previous_start) {
        previous_start = at_;
      } else if (sees("#,")) {
        entry.flags_start = at_ + 2;
        std::string flags(TextRange{at_ + 2, line_end()}.of(text_));
        std::replace_if(
            flags.begin(), flags.end(), [](char c) { return c == ',' || c == '\t'; }, ' ');
        for (std::string& flag : text::split(flags, ' ')) entry.flags.push_back(std::move(flag));
      }
    }
    entry.start = previous_start.value_or(at_);
  }

  void read_escape(std::string& value) {
    if (at_ == text_.size()) return;
    if (const size_t known = kEscapeLetters.find(text_[at_]); known != std::string_view::npos) {
      value += kEscapedBytes[known];
      ++at_;
    } else if (sees("\n") || sees("\r")) {
      at_ += sees("\r\n") ? 2 : 1;
    } else {
      const bool hexadecimal = sees("x");
      const std::string_view digits = text_.substr(at_ + (hexadecimal ? 1 : 0), hexadecimal ? 2 : 3);
      unsigned byte = 0;
      const auto [stop, error] =
          std::from_chars(digits.data(), digits.data() + digits.size(), byte, hexadecimal ? 16 : 8);
      if (error != std::errc()) {
        fail("line {}: '\\{}' is no escape of PO files; write a backslash as '\\\\'", line(),
             printable(text_.substr(at_, text::character_at(text_, at_).size)));
      }
      value += static_cast<char>(byte);
      at_ = stop - text_.data();
    }
  }

  std::optional<Field> field(std::string_view keyword) {
    skip_space();
    if (!sees(keyword)) return {};
    Field field{{at_, at_}, "", line()};
    at_ += keyword.size();
    while (const std::optional<Field> part = string()) {
      field.value += part->value;
      field.range.end = part->range.end;
    }
    if (field.range.empty()) {
      at_ = field.range.begin;
      return {};
    }
    require(text::is_valid_utf8(field.value), "line {}: the escapes of this {} do not spell UTF-8",
            field.line, keyword);
    return field;
  }

  Field required(std::string_view keyword) {
    std::optional<Field> found = field(keyword);
    if (found) return std::move(*found);
    fail("line {}: expected {} and a string, but found {}", line(), keyword,
         at_ == text_.size() ? "the end of the file"
                             : "'" + printable(TextRange{at_, line_end()}.of(text_)) + "'");
  }

  std::string_view text_;
  size_t at_;
  LineCounter lines_;
};

}  // namespace

std::vector<Entry> parse_entries(std::string_view text) {
  return Parser(text, text_start(text)).entries();
}

std::vector<Field> strings_of(std::string_view text, const Field& field) {
  Parser parser(text, text.find('"', field.range.begin));
  std::vector<Field> strings;
  while (std::optional<Field> string = parser.string()) strings.push_back(std::move(*string));
  return strings;
}

std::string quoted_string(std::string_view value) {
  std::string result = "\"";
  for (const char c : value) {
    if (const size_t known = kEscapedBytes.find(c); known != std::string_view::npos) {
      result += {'\\', kEscapeLetters[known]};
    } else if (c != '\0' && c != '\x04') {  // MO files separate their strings with these two.
      result += c;
    }
  }
  return result + '"';
}

std::string spell_field(std::string_view keyword, std::string_view value, std::string_view line_end) {
  std::string result(keyword);
  if (value.substr(0, value.size() - 1).find('\n') == std::string_view::npos) {
    return result + " " + quoted_string(value);
  }
  result += " \"\"";
  while (!value.empty()) {
    const size_t size = std::min(value.find('\n'), value.size() - 1) + 1;
    result.append(line_end).append(quoted_string(value.substr(0, size)));
    value.remove_prefix(size);
  }
  return result;
}

}  // namespace tolka::documents::po
