#include "documents/markdown/dialect.h"

#include <algorithm>

#include "core/ascii.h"
#include "documents/markdown/link_tail.h"

namespace tolka::documents::markdown {
namespace {

struct Line {
  size_t begin = 0;
  size_t content = 0;  // After the indentation, and the markers of block quotes.
  size_t end = 0;      // Before the line end.
  size_t next = 0;

  std::string_view text(std::string_view source) const { return trim(TextRange{content, end}.of(source)); }
};

Line line_at(std::string_view source, size_t begin) {
  const size_t end = skip_to(source, begin, "\r\n");
  return {begin, skip(source, begin, " \t>"), end,
          std::min(end + (source.substr(end, 2) == "\r\n" ? 2 : 1), source.size())};
}

// After the byte-order mark, and any front matter in YAML or TOML.
size_t body_start(std::string_view source) {
  const size_t start = text_start(source);
  const Line first = line_at(source, skip(source, start, "\r\n"));
  const std::string_view fence = first.text(source);
  if (first.content > first.begin || (fence != "---" && fence != "+++")) return start;
  bool has_key = false;
  for (Line line = line_at(source, first.next); line.begin < source.size();
       line = line_at(source, line.next)) {
    const std::string_view text = line.text(source);
    if (line.content == line.begin && (text == fence || text == "...")) return has_key ? line.next : start;
    if (has_key || text.empty() || text[0] == '#') continue;
    if (text.find_first_of(":=[{") == std::string_view::npos) return start;
    has_key = true;
  }
  return start;
}

// Whether a delimiter between these characters acts towards `inner`.
bool delimits(char outer, char inner) {
  return !is_alphanumeric(outer) && !is_any_of(inner, " \t");
}

// The partner of the single dollar sign or tilde at `at`, or else `at`.
size_t partner_of(std::string_view line, size_t at) {
  if (!delimits(byte_at(line, at - 1), byte_at(line, at + 1))) return at;
  size_t close = line.find(line[at], at + 1);
  while (close < line.size() && line[close - 1] == '\\') close = line.find(line[at], close + 1);
  return close < line.size() && delimits(byte_at(line, close + 1), line[close - 1]) ? close : at;
}

// Hides the characters of `set` that could pair with others outside.
void mask(std::string_view source, TextRange range, std::string_view set, std::string& masked) {
  for (size_t at = range.begin; at < range.end; ++at) {
    const bool is_in_word =
        is_alphanumeric(byte_at(source, at - 1)) && is_alphanumeric(byte_at(source, at + 1));
    if (is_any_of(source[at], set) && !(source[at] == '_' && is_in_word)) masked[at] = '%';
  }
}

// Hides the delimiters within URLs, links' targets and math, and the dollar signs and tildes that have no
// partner.
void mask_inlines(std::string_view file, const Line& line, std::string& masked) {
  const std::string_view source = file.substr(0, line.end);
  for (size_t at = line.content; at < line.end; ++at) {
    if (const size_t size = url_size(source, at)) {
      mask(source, {at, at + size}, "*_~$", masked);
      at += size - 1;
    } else if (const auto tail = source[at] == ']' ? inline_tail_at(file, at + 1) : std::nullopt) {
      mask(file, {at + 1, tail->end}, "*_~$[]", masked);
      at = tail->end - 1;
    } else if (source[at] == '\\') {
      ++at;
    } else if (is_any_of(source[at], "$~")) {
      size_t last = skip(source, at, source.substr(at, 1)) - 1;
      if (last == at) {
        last = partner_of(source, at);
      } else if (const size_t close = source[at] == '$' ? source.find("$$", last + 1) : at;
                 close > at && close < line.end) {
        last = close + 1;
      }
      if (last == at) masked[at] = '%';
      // Dollar signs in two spans of code hold no math.
      if (source[at] == '$' && !is_any_of('`', source.substr(at, last - at)))
        mask(source, {at, last}, "*_~[]<", masked);
      at = last;
    }
  }
}

// A line of display math may start as a list or a heading does. Returns the last line of the math, if `first`
// starts any.
Line mask_display_math(std::string_view source, const Line& first, std::string& masked) {
  if (first.text(source) != "$$") return first;
  Line last = line_at(source, first.next);
  for (; last.text(source) != "$$"; last = line_at(source, last.next)) {
    const std::string_view text = last.text(source);
    if (text.empty() || starts_with(text, "```") || starts_with(text, "~~~")) return first;
  }
  for (Line line = line_at(source, first.next); line.begin < last.begin; line = line_at(source, line.next))
    masked.replace(line.content, line.end - line.content, line.end - line.content, 'x');
  return last;
}

bool is_delimiter_row(std::string_view text) {
  return skip(text, 0, "|-: \t") == text.size() && is_any_of('|', text) && is_any_of('-', text) &&
         !starts_with(text, "- ");
}

size_t count_cells(std::string_view row) {
  size_t cells = 1;
  for (size_t at = 1; at + 1 < row.size(); ++at) cells += row[at] == '|' && row[at - 1] != '\\' ? 1 : 0;
  return cells;
}

bool ends_table(std::string_view text) {
  const bool has_marker =
      is_any_of(text[0], "#-+*") && byte_at(text, std::max<size_t>(skip(text, 0, "#"), 1)) == ' ';
  return has_marker || !is_any_of('|', text);
}

// One that stays within the line's block quotes.
std::string blank_line_like(std::string_view source, const Line& line) {
  return std::string(TextRange{line.begin, line.content}.of(source)) + " \n";
}

}  // namespace

Md4cInput::Md4cInput(std::string_view source) {
  const size_t start = body_start(source);
  std::string masked(source);
  for (Line line = line_at(source, start); line.begin < source.size(); line = line_at(source, line.next)) {
    mask_inlines(source, line, masked);
    line = mask_display_math(source, line, masked);
  }

  replace(masked, {0, start}, "");
  bool is_in_table = false;
  size_t delimiter_row = 0;  // Where that of the table starts.
  for (Line line = line_at(source, start); line.begin < source.size(); line = line_at(source, line.next)) {
    const Line next = line_at(source, line.next);
    const size_t label = footnote_size(source, line.content);
    const std::string_view text = line.text(source);
    // md4c wants a blank line on both sides of a table.
    if (is_in_table && (text.empty() || ends_table(text)) && line.begin > delimiter_row) {
      is_in_table = false;
      replace(masked, {line.begin, line.begin}, blank_line_like(source, line));
    }
    if (label > 0 && byte_at(source, line.content + label) == ':') {
      // A footnote holds blocks as an item of a list does.
      replace(masked, {line.content, skip(source, line.content + label + 1, " \t")}, "+   ");
    } else if (!is_in_table && !text.empty() && is_delimiter_row(next.text(masked))) {
      is_in_table = count_cells(text) == count_cells(next.text(source));
      if (!is_in_table) {
        masked[source.find('|', next.content)] = '%';
        continue;
      }
      delimiter_row = next.begin;
      replace(masked, {line.begin, line.begin}, blank_line_like(source, next));
      // It also wants three hyphens for each column.
      for (size_t at = next.content; at < next.end; ++at) {
        if (source[at] == '-' && source[at - 1] != '-') replace(masked, {at, at}, "--");
      }
    }
  }
  replace(masked, {source.size(), source.size()}, "\n");
}

void Md4cInput::replace(std::string_view masked, TextRange span, std::string_view text) {
  text_ += TextRange{changes_.back().source.end, span.begin}.of(masked);
  changes_.push_back({{text_.size(), text_.size() + text.size()}, span});
  text_ += text;
}

size_t Md4cInput::source_offset(size_t offset) const {
  const Change& change = *std::prev(std::partition_point(
      changes_.begin(), changes_.end(), [&](const Change& other) { return other.copy.begin <= offset; }));
  return offset < change.copy.end ? change.source.begin : change.source.end + (offset - change.copy.end);
}

}  // namespace tolka::documents::markdown
