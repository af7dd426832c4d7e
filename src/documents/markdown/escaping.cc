#include "documents/markdown/escaping.h"

#include <algorithm>

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::documents::markdown {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestLabel = 999;
constexpr std::string_view kDigits = "0123456789";

bool starts_entity(std::string_view text, size_t at) {
  size_t end = at + (byte_at(text, at + 1) == '#' ? 2 : 1);
  while (is_word_character(byte_at(text, end))) ++end;
  return end > at + 1 && byte_at(text, end) == ';';
}

class Escaper {
 public:
  Escaper(const Draft& draft, const Context& context)
      : draft_(draft), text_(draft.text), context_(context), escapes_(text_.size()) {
    for (size_t at = text_.find('`'); at != kNowhere; at = text_.find('`', at + 1))
      has_old_backtick_ = has_old_backtick_ || draft.origins[at] == Draft::kOld;
  }

  std::string escape() && {
    for (const char delimiter : {'*', '_', '~', '$'}) escape_delimiters(delimiter);
    escape_brackets();
    escape_characters();
    for (size_t at = 0; at < text_.size(); ++at) {
      const bool starts_line = at == 0 ? context_.starts_line : draft_.origins[at - 1] == Draft::kLineEnd;
      if (starts_line && is_new(at)) escape_line_start(at);
    }
    if (context_.is_heading && !context_.starts_line) {
      const size_t hashes = text_.find_last_not_of('#') + 1;
      if (is_space_before(hashes)) mark(hashes);
    }
    std::string result;
    for (size_t at = 0; at < text_.size(); ++at) {
      const std::string_view entity = entity_for(at);
      if (entity.empty() && escapes_[at]) result += '\\';
      result += entity.empty() ? text_.substr(at, 1) : entity;
      if (entity == "&nbsp;") ++at;
    }
    return result;
  }

 private:
  bool is_new(size_t at) const { return at < text_.size() && draft_.origins[at] == Draft::kNew; }

  // Parsers find a table's cells before they read backslashes, and some take a line over hyphens for its
  // header.
  std::string_view entity_for(size_t at) const {
    if (!is_new(at)) return "";
    if (context_.is_cell && at + 1 == text_.size() && text_[at] == '\\') return "&#92;";
    // A backslash does not keep a backtick from closing one that the file has left open.
    if (text_[at] == '`' && has_old_backtick_) return "&#96;";
    if (context_.is_heading && context_.starts_line && text_[at] == '|') return "&#124;";
    return context_.spells_nbsp && text_.substr(at, 2) == "\xC2\xA0" ? "&nbsp;" : "";
  }

  void mark(size_t at) {
    if (is_new(at)) escapes_[at] = true;
  }

  bool is_space_before(size_t at) const {
    return at == 0 || draft_.origins[at - 1] == Draft::kLineEnd || is_any_of(text_[at - 1], " \t");
  }

  bool is_space_at(size_t at) const { return at >= text_.size() || is_any_of(text_[at], " \t\r\n"); }

  struct Run {
    TextRange span;
    bool may_open = false;
    bool may_close = false;
  };

  Run run_at(size_t at) const {
    const char c = text_[at];
    const size_t end = skip(text_, at, {&c, 1});
    if (c == '$' && end == at + 1)
      return {{at, end}, !is_space_at(end), !is_space_before(at) && !is_any_of(byte_at(text_, end), kDigits)};
    if (c == '$') return {{at, end}, true, true};
    const auto is_word = [](text::Character next) {
      return text::is_letter(next.code) || text::is_digit(next.code);
    };
    const bool allows_open = c != '_' || !is_word(text::character_before(text_, at));
    const bool allows_close = c != '_' || !is_word(text::character_at(text_, end));
    return {{at, end}, allows_open && !is_space_at(end), allows_close && !is_space_before(at)};
  }

  // A run is markup only with a partner, or if it lengthens a delimiter.
  void escape_delimiters(char c) {
    std::vector<Run> runs;
    size_t first_opener = kNowhere;
    size_t last_closer = 0;
    for (size_t at = text_.find(c); at != kNowhere; at = text_.find(c, runs.back().span.end)) {
      const Run& run = runs.emplace_back(run_at(at));
      if (c != '$' && draft_.origins[at] == Draft::kSealed &&
          draft_.origins[run.span.end - 1] == Draft::kSealed)
        continue;
      if (run.may_open) first_opener = std::min(first_opener, at);
      if (run.may_close) last_closer = at;
    }
    for (const auto& [span, may_open, may_close] : runs) {
      bool is_markup = (may_open && span.begin < last_closer) || (may_close && span.begin > first_opener);
      for (size_t at = span.begin; at < span.end; ++at) is_markup = is_markup || !is_new(at);
      for (size_t at = span.begin; at < span.end && is_markup; ++at) mark(at);
    }
  }

  bool would_be_link(size_t open, size_t close) const {
    const bool is_task = open == 0 && close == 2 && is_any_of(text_[1], " xX");
    const bool starts_line = open == 0 || draft_.origins[open - 1] == Draft::kLineEnd;
    const char next = byte_at(text_, close + 1);
    return is_task || next == '(' || (next == ':' && starts_line) ||
           (is_any_of(next, "[!") && !is_new(close + 1)) ||
           (open > 0 && text_[open - 1] == ']' && !is_new(open - 1)) ||
           (close - open <= kLongestLabel && !context_.labels->empty() &&
            context_.labels->count(label_key(TextRange{open + 1, close}.of(text_))) > 0);
  }

  void escape_brackets() {
    std::vector<int> link_steps(text_.size() + 1);
    for (const TextRange link : draft_.links) {
      ++link_steps[link.begin];
      --link_steps[link.end];
    }
    std::vector<size_t> open;
    int link_depth = 0;
    for (size_t at = 0; at < text_.size(); ++at) {
      link_depth += link_steps[at];
      if (!is_any_of(text_[at], "[]") || draft_.origins[at] == Draft::kSealed) continue;
      if (link_depth > 0) {
        mark(at);
      } else if (text_[at] == '[') {
        open.push_back(at);
      } else if (!open.empty()) {
        if (would_be_link(open.back(), at)) {
          mark(open.back());
          mark(at);
        }
        open.pop_back();
      }
    }
    // One that is left open may pair with the bracket of an escape, or start a label.
    for (const size_t at : open) {
      if (at == 0 || text_[at - 1] == ']') mark(at);
    }
  }

  void escape_characters() {
    const size_t first_backtick = text_.find('`');
    const bool has_backtick_pair = first_backtick != text_.rfind('`');
    const size_t last_angle = text_.rfind('>');
    const bool has_at_sign = is_any_of('@', text_);
    for (size_t at = 0; at < text_.size(); ++at) {
      const char c = text_[at];
      const char next = byte_at(text_, at + 1);
      const bool follows_bracket = at > 0 && text_[at - 1] == ']' && draft_.origins[at - 1] == Draft::kSealed;
      const bool is_last = at + 1 == text_.size();
      if ((c == '\\' && (is_punctuation(next) || is_any_of(next, "\r\n\xC2") ||
                         (!is_last && draft_.origins[at + 1] == Draft::kLineEnd))) ||
          (c == '`' && has_backtick_pair) || (c == '|' && context_.is_cell) ||
          (c == '&' && starts_entity(text_, at)) || (c == '!' && next == '[' && !is_new(at + 1)) ||
          (c == '(' && follows_bracket) || (c == ':' && follows_bracket && text_[0] == '[') ||
          (c == '<' && last_angle != kNowhere && at < last_angle &&
           (starts_tag(at) || (has_at_sign && !is_space_at(at + 1)))))
        mark(at);
    }
  }

  bool starts_tag(size_t at) const {
    const char next = byte_at(text_, at + 1);
    return is_any_of(next, "/!?") || (is_word_character(next) && !is_any_of(next, kDigits));
  }

  void escape_line_start(size_t at) {
    const char c = text_[at];
    const size_t run_end = skip(text_, at, {&c, 1});
    const size_t digits_end = skip(text_, at, kDigits);
    // A rule, or the line under a heading or a table's header.
    const size_t rule_end = skip(text_, at, is_any_of(c, "-|:") ? "-|: \t" : std::string{c, ' ', '\t'});
    const bool is_rule =
        is_any_of(c, "-|:=*_") && (rule_end == text_.size() || is_any_of(text_[rule_end], "\r\n"));
    if ((is_rule && is_any_of(c, "*_")) || (c == '~' && run_end - at >= 3)) {
      for (; at < run_end; ++at) mark(at);
    } else if (is_rule || c == '>' || (c == '<' && starts_tag(at)) ||
               (is_any_of(c, "-+*") && is_space_at(at + 1)) || (c == '#' && is_space_at(run_end))) {
      mark(at);
    } else if (digits_end > at && is_any_of(byte_at(text_, digits_end), ".)") &&
               is_space_at(digits_end + 1)) {
      mark(digits_end);
    }
  }

  const Draft& draft_;
  std::string_view text_;
  const Context& context_;
  std::vector<bool> escapes_;  // By byte.
  bool has_old_backtick_ = false;
};

}  // namespace

std::string escaped(const Draft& draft, const Context& context) {
  return Escaper(draft, context).escape();
}

std::string escaped_title(std::string_view title, char quote) {
  std::string result;
  for (size_t at = 0; at < title.size(); ++at) {
    const char c = title[at];
    if (c == quote || c == '`' || (c == '(' && quote == ')') || (c == '&' && starts_entity(title, at)) ||
        (c == '\\' && (at + 1 == title.size() || is_punctuation(title[at + 1]))))
      result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return result;
}

}  // namespace tolka::documents::markdown
