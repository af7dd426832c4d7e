#include "documents/po/message.h"

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::documents::po {
namespace {

constexpr std::string_view kBlanks = " \t";

std::vector<TextRange> lines_of(std::string_view text, TextRange range) {
  std::vector<TextRange> lines;
  text = text.substr(0, range.end);
  for (size_t start = range.begin; start <= text.size(); start = lines.back().end + 1) {
    lines.push_back({start, std::min(text.find('\n', start), text.size())});
  }
  return lines;
}

// The size of the first column in a line of a table of options or commands, such as "  -a, --all  ". Else 0.
size_t label_size(std::string_view line) {
  static const text::Pattern label = text::regex_pattern(
      R"(\A(?:[ \t]*+--?[\w?#%][^\t]{0,60}?(?: {2}|\t)[ \t]*+(?!-))"
      R"(|[ \t]++(?:\* )?(?!\p{Lu}\p{Ll})[^ \t]{1,30}(?: [A-Z<\[][^a-z \t]*+){0,3}(?<![.:?!])(?: {2}|\t)[ \t]*+)"
      R"(|[ \t]++--?\w[^ ]*+(?:(?: \|)? -[^ ]++| [a-z-]++,(?= -)| [A-Z<\[][^a-z ]*+| <[^ ]++){0,6}(?:\z| (?=[a-z]))))");
  const std::vector<TextRange> found = find_matches(label, line);
  return found.empty() ? 0 : found[0].end;
}

// Whether the line feed between two lines is only there to keep them short.
bool is_wrap(std::string_view line, std::string_view next) {
  // Items of lists, labels such as "or:", and rows of tables.
  static const text::Pattern starts_anew =
      text::regex_pattern(R"(\A(?:[-*+•#$>] |[0-9]{1,2}[.)] |[^ ]{1,20}(?::| +-) |[a-z], )|[^.?! ] {2}|\t)");
  static const text::Pattern stands_alone = text::regex_pattern(R"(\A(?i:usage|or): |[.!?:。！？]["')]?\z)");
  constexpr size_t kFullLineBytes = 45;
  const std::string_view before = trim(line, kBlanks);
  const std::string_view after = trim(next, kBlanks);
  if (before.empty() || after.empty() || before.back() == '\r') return false;
  if (has_match(stands_alone, before) || has_match(starts_anew, after)) return false;
  const char32_t first = text::character_at(after, 0).code;
  const char32_t last = text::character_before(before, before.size()).code;
  if (text::upper_case(first) != first) return before.find(' ') != std::string_view::npos || last == ',';
  const bool keeps_indentation = after.data() - next.data() >= before.data() - line.data();
  return line.size() >= kFullLineBytes && keeps_indentation &&
         (text::upper_case(last) != last || last == ',');
}

}  // namespace

Message::Message(const Field& field, Directives directives, const AcceleratorFinder& accelerators,
                 std::vector<Passage>& passages)
    : source_(field.value), directives_(std::move(directives)) {
  size_t start = 0;
  for (const TextRange& line : lines_of(source_, {0, source_.size()})) {
    const size_t label = label_size(line.of(source_));
    if (label == 0) continue;
    add_part({start, line.begin}, field.line, accelerators, passages);
    start = line.begin + label;
  }
  add_part({start, source_.size()}, field.line, accelerators, passages);
}

void Message::add_part(TextRange range, Index line, const AcceleratorFinder& accelerators,
                       std::vector<Passage>& passages) {
  const std::string_view trimmed = trim(range.of(source_));
  if (trimmed.empty()) return;
  const size_t begin = trimmed.data() - source_.data();
  std::string text(trimmed);
  const Part part{{begin, begin + trimmed.size()}, passages.size(), accelerators.remove(text)};

  Passage passage{{}, line};
  const std::vector<TextRange> lines = lines_of(text, {0, text.size()});
  size_t done = 0;
  for (size_t i = 1; i < lines.size(); ++i) {
    if (!is_wrap(lines[i - 1].of(text), lines[i].of(text))) continue;
    const TextRange wrap{text.find_last_not_of(kBlanks, lines[i - 1].end - 1) + 1,
                         text.find_first_not_of(kBlanks, lines[i].begin)};
    directives_.parse(TextRange{done, wrap.begin}.of(text), passage.content);
    passage.content.push_back({Inline::kWrap, "", wraps_.size()});
    wraps_.emplace_back(wrap.of(text));
    done = wrap.end;
  }
  directives_.parse(TextRange{done, text.size()}.of(text), passage.content);
  if (!has_letters(passage.content)) return;
  parts_.push_back(part);
  passages.push_back(std::move(passage));
}

std::string Message::translated(const std::vector<Passage>& passages,
                                const std::vector<Inlines>& translations) const {
  std::vector<Replacement> replacements;
  for (const Part& part : parts_) {
    const Inlines& source = passages[part.passage].content;
    if (translations[part.passage] == source) continue;
    Inlines flat;
    bool after_wrap = false;
    for (const Inline& item : translations[part.passage]) {
      if (item.kind == Inline::kObject) {
        flat.push_back(item);
      } else if (item.kind == Inline::kText) {
        append_text(flat, item.text);
      } else if (!after_wrap) {  // Two would make a blank line.
        append_text(flat, wraps_[item.id]);
      }
      after_wrap = item.kind == Inline::kWrap;
    }
    if (part.accelerator) restore_accelerator(*part.accelerator, flat);
    // msgfmt demands that a msgstr start and end with a line feed exactly if its msgid does.
    const std::string text(trim(directives_.spell(flat, source)));
    if (!text.empty()) replacements.push_back({part.range, text});
  }
  return with_replacements(source_, replacements);
}

}  // namespace tolka::documents::po
