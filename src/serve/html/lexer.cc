#include "serve/html/lexer.h"

#include <algorithm>
#include <string>

#include "formats/ascii.h"
#include "serve/html/entities.h"
#include "text/unicode.h"

namespace tolka::serve::html {
namespace {

constexpr std::string_view kSpace = " \t\n\r\f";
// Any other element is inline, as in a browser.
constexpr std::string_view kBlocks =
    " address article aside base blockquote body br caption center col colgroup dd details dialog dir "
    "div "
    "dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe label "
    "legend "
    "li link main menu meta nav noscript ol optgroup option p pre script section select style summary table "
    "tbody "
    "td template textarea tfoot th thead title tr ul ";
constexpr std::string_view kVoid = " area base br col embed hr img input link meta source track wbr ";
constexpr std::string_view kRawText = " script style textarea ";  // These hold no tags.
constexpr std::string_view kNotProse = " code kbd math pre samp script style svg textarea var ";

bool is_among(std::string_view names, const std::string& name) {
  return names.find(" " + name + " ") != std::string_view::npos;
}

bool is_link(const std::string& name) {
  return name == "a" || name == "button";
}

struct Tag {
  std::string name;  // Empty for a comment or a declaration.
  size_t size = 0;   // 0 if the bracket is only text.
  bool closes = false;
  bool is_empty = false;
  bool is_kept = false;  // Its attributes forbid translating it.
};

size_t end_of(std::string_view text, size_t found, size_t size = 0) {
  return found == std::string_view::npos ? text.size() : found + size;
}

// Reads one from `at`, which is at its name, and moves past it.
void read_attribute(std::string_view text, size_t& at, Tag& tag) {
  const size_t name_end = end_of(text, text.find_first_of(" \t\n\r\f/>=", at + 1));
  const std::string name = formats::lower_case(text.substr(at, name_end - at));
  at = end_of(text, text.find_first_not_of(kSpace, name_end));
  if (text.substr(at, 1) != "=") return;
  const size_t start = end_of(text, text.find_first_not_of(kSpace, at + 1));
  const bool is_quoted = start < text.size() && (text[start] == '"' || text[start] == '\'');
  at = is_quoted ? end_of(text, text.find(text[start], start + 1), 1)
                 : end_of(text, text.find_first_of(" \t\n\r\f>", start));
  if (name != "translate" && name != "class") return;
  const std::string value = formats::lower_case(formats::trim(text.substr(start, at - start), "\"' "));
  tag.is_kept = tag.is_kept || (name == "class" ? is_among(" " + value + " ", "notranslate") : value == "no");
}

// `text` starts with a bracket. Markup that is never closed takes the rest.
Tag tag_at(std::string_view text) {
  Tag tag;
  if (formats::starts_with(text, "<!") || formats::starts_with(text, "<?")) {
    const std::string_view end = formats::starts_with(text, "<!--") ? "-->" : ">";
    tag.size = end_of(text, text.find(end, 2), end.size());
    return tag;
  }
  tag.closes = text.substr(1, 1) == "/";
  const size_t start = tag.closes ? 2 : 1;
  const std::string first = formats::lower_case(text.substr(start, 1));
  if (first < "a" || first > "z") return tag;
  size_t at = end_of(text, text.find_first_of(" \t\n\r\f/>", start));
  tag.name = formats::lower_case(text.substr(start, at - start));
  while (at < text.size() && text[at] != '>') {
    tag.is_empty = text[at] == '/';
    if (tag.is_empty || kSpace.find(text[at]) != std::string_view::npos) {
      ++at;
    } else {
      read_attribute(text, at, tag);
    }
  }
  tag.size = std::min(at + 1, text.size());
  tag.is_empty = tag.is_empty || is_among(kVoid, tag.name);
  return tag;
}

// With its contents and its closing tag.
size_t element_size(std::string_view text, const Tag& open) {
  const bool is_raw = is_among(kRawText, open.name);
  size_t depth = 1;
  for (size_t at = text.find('<', open.size); at != std::string_view::npos; at = text.find('<', at)) {
    const bool may_be_tag =
        !is_raw || formats::lower_case(text.substr(at, open.name.size() + 2)) == "</" + open.name;
    const Tag tag = may_be_tag ? tag_at(text.substr(at)) : Tag();
    at += std::max<size_t>(tag.size, 1);
    if (tag.name != open.name) continue;
    if (tag.closes && --depth == 0) return at;
    if (!tag.closes && !tag.is_empty) ++depth;
  }
  return text.size();
}

class Lexer {
 public:
  std::vector<Piece> cut(std::string_view html) && {
    size_t done = 0;
    for (size_t at = html.find_first_of("<&"); at != std::string_view::npos;
         at = html.find_first_of("<&", at)) {
      const std::string_view rest = html.substr(at);
      const Tag tag = rest[0] == '<' ? tag_at(rest) : Tag();
      const Entity entity = rest[0] == '&' ? entity_at(rest) : Entity();
      if (tag.size == 0 && (entity.size == 0 || entity.code != 0)) {
        ++at;
        continue;
      }
      if (at > done) add(Piece::kText, html.substr(done, at - done));
      tag.size > 0 ? add_tag(rest, tag) : add(Piece::kObject, rest.substr(0, entity.size));
      done = at += pieces_.back().source.size();
    }
    if (done < html.size()) add(Piece::kText, html.substr(done));
    return std::move(pieces_);
  }

 private:
  bool is_in_link() const {
    return std::any_of(open_.begin(), open_.end(), [](const auto& tag) { return is_link(tag.first); });
  }

  void add(Piece::Kind kind, std::string_view source) {
    pieces_.push_back({kind, source});
    if (kind == Piece::kText && !is_in_link())
      has_prose_ = has_prose_ || source.find_first_not_of(" \t\n\r\f|/-") != std::string_view::npos;
    if (kind != Piece::kBreak) return;
    open_.clear();
    has_link_ = has_prose_ = false;
  }

  // A footnote's mark or an exponent would run into the word before it. The ending of "1st" belongs to its
  // own.
  bool is_note(const Tag& tag) const {
    return tag.name == "sup" && (pieces_.empty() || !text::is_digit(pieces_.back().source.back()));
  }

  void add_tag(std::string_view text, const Tag& tag) {
    const std::string_view source = text.substr(0, tag.size);
    const Piece::Kind whole = is_among(kBlocks, tag.name) ? Piece::kBreak : Piece::kObject;
    if (tag.name.empty() || (tag.is_empty && !tag.closes)) return add(whole, source);
    if (!tag.closes && (tag.is_kept || is_among(kNotProse, tag.name) || is_note(tag)))
      return add(whole, text.substr(0, element_size(text, tag)));
    if (whole == Piece::kBreak || (!tag.closes && open_.size() == kMaxInlineDepth))
      return add(Piece::kBreak, source);
    if (!tag.closes) {
      // Links in a row, as in a menu, are no sentence.
      if (is_link(tag.name) && has_link_ && !has_prose_) {
        if (pieces_.back().kind == Piece::kText && !is_in_link()) pieces_.back().kind = Piece::kBreak;
        add(Piece::kBreak, source.substr(0, 0));
      }
      has_link_ = has_link_ || is_link(tag.name);
      open_.emplace_back(tag.name, pieces_.size());
      pieces_.push_back({Piece::kBreak, source});  // Until it is closed.
    } else if (open_.empty() || open_.back().first != tag.name) {
      add(Piece::kBreak, source);
    } else {
      pieces_[open_.back().second].kind = Piece::kOpen;
      open_.pop_back();
      add(Piece::kClose, source);
    }
  }

  std::vector<Piece> pieces_;
  std::vector<std::pair<std::string, size_t>> open_;  // Names, and places among the pieces.
  bool has_link_ = false;                             // Since the last break.
  bool has_prose_ = false;                            // Likewise, outside links.
};

}  // namespace

std::vector<Piece> cut(std::string_view html) {
  return Lexer().cut(html);
}

}  // namespace tolka::serve::html
