#include "api/translation/message.h"

#include "core/ascii.h"
#include "text/stages/pattern.h"

namespace tolka::api {
namespace {

// The ids of the marks that are made here. A format's own are far lower.
constexpr size_t kTag = SIZE_MAX;
constexpr size_t kCount = kTag - 1;         // The # of a plural.
constexpr size_t kLastChoice = kCount - 1;  // And downward.
constexpr size_t kLowestId = SIZE_MAX / 2;

constexpr int kMaxChoiceDepth = 8;
constexpr size_t kMaxChoiceBytes = 16 << 10;
constexpr size_t kMaxTagDepth = 32;
constexpr std::string_view kSpace = " \t\r\n";
constexpr size_t kNowhere = std::string_view::npos;

// The tags that open and close the same element have the same one.
std::string name_of(std::string_view tag) {
  if (tag[0] != '<') return tag[0] == '*' ? "*" : "[";
  tag.remove_prefix(tag[1] == '/' ? 2 : 1);
  return lower_case(tag.substr(0, tag.find_first_of(" \t\r\n>")));
}

struct Tag {
  Span span;
  Inline::Kind kind;  // kText until it is paired.
};

std::vector<Tag> paired_tags(std::string_view text) {
  // Code keeps its tags, and blocks end sentences. Both are protected spans.
  static const text::Pattern pattern = text::regex_pattern(
      R"(`[^`\n]{1,999}`|</?(?!(?i:code|kbd|samp|tt|var|p|div|li|ul|ol|h[1-6]|table|t[rdh]|d[ltd]|blockquote)"
      R"(|html|body|qt)[\s>])[A-Za-z0-9][\w:.-]{0,50}(?:\s[^<>]{0,999})?(?<!/)>)"
      R"(|\*\*|\[(?=[^\[\]\n]{1,999}\]\()|\]\([^()\s]{1,999}\))");
  std::vector<Tag> tags;
  if (text.find("</") == kNowhere && text.find("**") == kNowhere && text.find("](") == kNowhere) return tags;
  std::vector<std::pair<std::string, size_t>> open;
  pattern(text, [&](size_t start, size_t end) {
    const std::string_view tag = Span{start, end}.of(text);
    if (tag[0] == '`') return;
    const std::string name = name_of(tag);
    const auto opener =
        std::find_if(open.rbegin(), open.rend(), [&](const auto& other) { return other.first == name; });
    const bool closes = tag[0] == ']' || starts_with(tag, "</") || (tag[0] == '*' && opener != open.rend());
    if (!closes && open.size() < kMaxTagDepth) {
      open.emplace_back(name, tags.size());
      tags.push_back({{start, end}, Inline::kText});
    } else if (closes && opener != open.rend()) {
      tags[opener->second].kind = Inline::kOpen;
      tags.push_back({{start, end}, Inline::kClose});
      open.erase(std::prev(opener.base()), open.end());
    }
  });
  return tags;
}

Inlines with_tags(const Inlines& inlines) {
  Inlines result;
  for (const Inline& item : inlines) {
    if (item.kind != Inline::kText) {
      result.push_back(item);
      continue;
    }
    size_t done = 0;
    for (const auto& [span, kind] : paired_tags(item.text)) {
      if (kind == Inline::kText) continue;
      append_text(result, Span{done, span.start}.of(item.text));
      result.push_back({kind, std::string(span.of(item.text)), kTag});
      done = span.end;
    }
    append_text(result, std::string_view(item.text).substr(done));
  }
  return result;
}

// `at` is at an opening brace. An apostrophe before a brace quotes all up to the next apostrophe.
size_t closing_brace(std::string_view text, size_t at) {
  for (size_t depth = 0; at < text.size(); ++at) {
    if (text[at] == '\'' && (text.substr(at + 1, 1) == "{" || text.substr(at + 1, 1) == "}")) {
      if (const size_t end = text.substr(0, at + 64).find('\'', at + 1); end != kNowhere) at = end;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && --depth == 0) {
      return at;
    }
  }
  return kNowhere;
}

// "plural", "selectordinal" or "select", if `text` starts as "{count, plural," does.
std::string_view type_of_choice(std::string_view text) {
  constexpr size_t kMaxHeadBytes = 200;
  const std::string_view head = text.substr(0, text.substr(0, kMaxHeadBytes).find_first_of("{}", 1));
  const size_t first = head.substr(0, kMaxHeadBytes).find(',');
  const size_t second = first == kNowhere ? first : head.substr(0, kMaxHeadBytes).find(',', first + 1);
  if (second == kNowhere) return {};
  const std::string_view type = trim(head.substr(first + 1, second - first - 1));
  return type == "plural" || type == "selectordinal" || type == "select" ? type : std::string_view();
}

}  // namespace

Message::Message(const Inlines& source) : parts_(1) {
  Inlines inlines;
  for (const Inline& item : source) {
    item.kind == Inline::kText ? add_text(item.text, "", 0, inlines) : inlines.push_back(item);
  }
  parts_.front() = with_tags(inlines);
}

// `number` is how a # within the text is shown, or empty outside a plural.
void Message::add_text(std::string_view text, std::string_view number, int depth, Inlines& inlines) {
  size_t done = 0;
  size_t failed_until = 0;  // So that a text of nothing but unclosed choices is read once.
  for (size_t at = text.find_first_of("{#"); at != kNowhere;
       at = text.find_first_of("{#", std::max(at + 1, done))) {
    const bool is_count = text[at] == '#' && !number.empty();
    if (!is_count && (text[at] == '#' || depth == kMaxChoiceDepth || at < failed_until ||
                      type_of_choice(text.substr(at)).empty()))
      continue;
    append_text(inlines, text.substr(done, at - done));
    if (is_count) inlines.push_back({Inline::kObject, std::string(number), kCount});
    done = at + (is_count ? 1 : add_choice(text.substr(at, kMaxChoiceBytes), number, depth, inlines));
    if (done == at) failed_until = at + kMaxChoiceBytes;
  }
  append_text(inlines, text.substr(done));
}

// Returns its size, which is 0 if it is never closed.
size_t Message::add_choice(std::string_view text, std::string_view number, int depth, Inlines& inlines) {
  const size_t end = closing_brace(text, 0);
  if (end == kNowhere) return 0;
  text = text.substr(0, end + 1);
  const bool counts = type_of_choice(text) != "select";
  Choice choice;
  size_t done = 0;
  for (size_t open = text.find('{', 1); open != kNowhere; open = text.find('{', done)) {
    const size_t close = closing_brace(text, open);
    if (close == kNowhere) break;
    const std::string_view before = trim(text.substr(done, open - done), kSpace);
    const bool is_singular = ends_with(before, "one") || ends_with(before, "=1");
    Inlines branch;
    add_text(Span{open + 1, close}.of(text), !counts ? number : is_singular ? "1" : "#", depth + 1, branch);
    choice.pieces.emplace_back(text.substr(done, open + 1 - done));
    choice.branches.push_back(parts_.size());
    parts_.push_back(with_tags(branch));
    done = close;
  }
  choice.pieces.emplace_back(text.substr(done));
  inlines.push_back({Inline::kObject, "{…}", kLastChoice - choices_.size()});
  choices_.push_back(std::move(choice));
  return text.size();
}

Inlines Message::as_text(std::vector<Inlines>& translations, size_t part) const {
  Inlines result;
  for (Inline& item : translations[part]) {
    if (item.kind == Inline::kText || item.id == kTag || item.id == kCount) {
      append_text(result, item.id == kCount ? "#" : item.text);
    } else if (item.id < kLowestId) {
      result.push_back(std::move(item));
    } else {
      const Choice& choice = choices_[kLastChoice - item.id];
      for (size_t i = 0; i < choice.pieces.size(); ++i) {
        append_text(result, choice.pieces[i]);
        if (i == choice.branches.size()) break;
        for (const Inline& run : as_text(translations, choice.branches[i])) append_text(result, run.text);
      }
    }
  }
  return result;
}

Inlines Message::assemble(std::vector<Inlines> translations) const {
  return as_text(translations, 0);
}

}  // namespace tolka::api
