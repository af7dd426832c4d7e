#include "documents/html/segments.h"

#include <algorithm>

#include "documents/html/entities.h"
#include "text/unicode.h"

namespace tolka::documents::html {
namespace {

bool has_word(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    if (text::is_letter(code) || text::is_digit(code)) return true;
    at += size;
  }
  return false;
}

// As a browser shows it: each run of white space is one space. A tooltip keeps its line ends.
std::string collapsed(std::string_view text, bool keeps_lines = false) {
  std::string result;
  for (const char c : text) {
    if (c != ' ' && (c < '\t' || c > '\r')) {
      result += c;
    } else if (c == '\n' && keeps_lines) {
      if (!result.empty() && result.back() == ' ') result.pop_back();
      result += c;
    } else if (result.empty() || (result.back() != ' ' && result.back() != '\n')) {
      result += ' ';
    }
  }
  return result;
}

struct Item {
  Element::Role role;
  Range tokens;  // A kOpen or a kClose has those of its whole element.
};

class Segmenter {
 public:
  Segmenter(std::string_view source, Layout& layout) : source_(source), layout_(layout) {}

  std::vector<std::pair<Segment, Inlines>> find(std::vector<std::pair<Segment, Inlines>> attributes) && {
    for (auto& attribute : attributes) {
      if (!layout_.elements[attribute.first.tokens.first].is_forbidden)
        found_.push_back(std::move(attribute));
    }
    const size_t count = layout_.tokens.size();
    cut(0, count, 0);
    for (size_t at = 0; at < count; ++at) {
      if (layout_.elements[at].is_forbidden) continue;
      for (const Attribute& attribute : prose_attributes(source_, layout_.tokens[at]))
        add_attribute(at, attribute);
    }
    std::sort(found_.begin(), found_.end(),
              [](const auto& a, const auto& b) { return a.first.span.begin < b.first.span.begin; });
    return std::move(found_);
  }

 private:
  using Items = std::vector<Item>;

  // The items since the last break.
  struct Run {
    Items items;
    std::vector<size_t> open;  // Among the items. Each is a break until it is closed.
    size_t open_links = 0;
    bool has_link = false;
    bool has_prose = false;  // Outside links.
  };

  bool is_link(size_t token) const { return is_among(" a button ", layout_.tokens[token].text); }

  void cut(size_t begin, size_t end, size_t depth) {
    Run run;
    for (size_t at = begin; at < end; ++at) {
      const Element& element = layout_.elements[at];
      const bool is_too_deep = depth + run.open.size() >= kMaxInlineDepth;
      const bool is_whole = element.role >= Element::kObject;
      if (element.role == Element::kBreak || element.last >= end || (is_too_deep && element.last > at)) {
        finish(run);
      } else if (element.role == Element::kOpen) {
        open(run, at);
      } else if (element.role == Element::kClose) {
        close(run, at);
      } else {
        run.items.push_back({element.role, {at, element.last}});
        if (run.open_links == 0 && (element.role == Element::kText || element.role == Element::kObject))
          run.has_prose = run.has_prose || has_word(layout_.tokens[at].text);
        if (is_whole && element.last > at) cut(at + 1, element.last, depth + run.open.size() + 1);
        at = element.last;
      }
    }
    finish(run);
  }

  void open(Run& run, size_t at) {
    if (layout_.elements[at].last == at) return finish(run);
    if (is_link(at)) {
      // Links in a row, as in a menu, are no sentence.
      if (run.has_link && !run.has_prose) {
        while (run.open_links == 0 && !run.items.empty() && run.items.back().role != Element::kClose)
          run.items.pop_back();
        finish(run);
      }
      ++run.open_links;
    }
    run.open.push_back(run.items.size());
    run.items.push_back({Element::kBreak, {at, layout_.elements[at].last}});
  }

  void close(Run& run, size_t at) {
    if (run.open.empty() || run.items[run.open.back()].tokens.last != at) return finish(run);
    const size_t start = run.open.back();
    const Range element = run.items[start].tokens;
    run.open.pop_back();
    const bool follows_space = start > 0 && run.items[start - 1].role == Element::kSpace;
    const bool is_empty =
        std::all_of(run.items.begin() + static_cast<ptrdiff_t>(start) + 1, run.items.end(), [&](Item item) {
          return item.role == Element::kAnchor || (item.role == Element::kSpace && follows_space);
        });
    if (is_link(element.first)) {
      --run.open_links;
      run.has_link = run.has_link || !is_empty;
    }
    run.items[start].role = is_empty ? Element::kAnchor : Element::kOpen;
    is_empty ? run.items.resize(start + 1) : run.items.push_back({Element::kClose, element});
  }

  void finish(Run& run) {
    const auto is_break = [](const Item& item) { return item.role == Element::kBreak; };
    for (auto first = run.items.cbegin(); first != run.items.cend();) {
      const auto end = std::find_if(first, run.items.cend(), is_break);
      add_passage(first, end);
      first = std::find_if_not(end, run.items.cend(), is_break);
    }
    run = {};
  }

  // Leaves out what only stands around the sentences, which then keeps its place and its bytes.
  static void trim(Items::const_iterator& first, Items::const_iterator& end) {
    const auto is_aside = [](const Item& item) {
      return item.role == Element::kSpace || item.role == Element::kWrap || item.role >= Element::kControl;
    };
    for (;; ++first, --end) {
      while (first != end && is_aside(*first)) ++first;
      while (first != end && is_aside(end[-1])) --end;
      if (first == end || first->role != Element::kOpen || first->tokens.first != end[-1].tokens.first)
        return;
    }
  }

  std::string visible_text(Range range) const {
    std::string text;
    for (size_t at = range.first; at <= range.last; ++at) {
      const Token& token = layout_.tokens[at];
      if (token.kind == Token::kText || token.kind == Token::kSpace || token.kind == Token::kObject)
        text += token.text;
    }
    return std::string(text::trim(collapsed(text)));
  }

  void add_mark(Inlines& content, Inline::Kind kind, Range range, std::string text = {}) {
    content.push_back({kind, std::move(text), layout_.marks.size()});
    layout_.marks.push_back(range);
  }

  // A wrap stands for the white space before it too.
  static void drop_last_space(Inlines& content) {
    const auto last = std::find_if(content.rbegin(), content.rend(), [](const Inline& item) {
      return item.kind == Inline::kText || item.kind == Inline::kWrap;
    });
    if (last == content.rend() || last->kind == Inline::kWrap) return;
    last->text.pop_back();
    if (last->text.empty()) content.erase(std::next(last).base());
  }

  Inlines content_of(Items::const_iterator first, Items::const_iterator end) {
    Inlines content;
    std::vector<size_t> open;
    bool follows_space = false;
    bool follows_anchor = false;  // With only tags between. Then a second space counts.
    for (auto item = first; item != end; ++item) {
      const Range range = item->tokens;
      switch (item->role) {
        case Element::kText: append_text(content, collapsed(layout_.tokens[range.first].text)); break;
        case Element::kSpace:
          if (follows_space && (item[-1].role == Element::kAnchor || item[-1].role == Element::kWrap)) {
            layout_.marks.back().last = range.last;  // So that the mark is set off on both sides again.
          } else if (!follows_space || follows_anchor) {
            append_text(content, " ");
          }
          break;
        case Element::kWrap:
          if (follows_space) drop_last_space(content);
          add_mark(content, Inline::kWrap, range);
          break;
        case Element::kOpen:
          open.push_back(layout_.marks.size());
          add_mark(content, Inline::kOpen, range);
          continue;
        case Element::kClose:
          content.push_back({Inline::kClose, "", open.back()});
          open.pop_back();
          continue;
        case Element::kAnchor:
          add_mark(content, Inline::kAnchor, range);
          follows_anchor = true;
          continue;
        default: add_mark(content, Inline::kObject, range, visible_text(range));
      }
      follows_space = item->role == Element::kSpace || item->role == Element::kWrap;
      follows_anchor = false;
    }
    return content;
  }

  static bool has_text(const Inlines& content) {
    return std::any_of(content.begin(), content.end(), [](const Inline& item) {
      return item.kind == Inline::kText && !text::is_blank(item.text);
    });
  }

  void add_passage(Items::const_iterator first, Items::const_iterator end) {
    trim(first, end);
    if (std::none_of(first, end, [](const Item& item) { return item.role == Element::kText; })) return;
    const Range range{first->tokens.first, end[-1].tokens.last};
    Inlines content = content_of(first, end);
    if (has_text(content)) found_.emplace_back(Segment{layout_.span_of(range), range}, std::move(content));
  }

  void add_attribute(size_t tag, const Attribute& attribute) {
    std::vector<Token> parts;
    lex_text(source_, attribute.value, true, parts);
    Inlines content;
    for (Token& part : parts) {
      if (part.kind == Token::kObject) {
        add_mark(content, Inline::kObject, {layout_.tokens.size(), layout_.tokens.size()}, part.text);
        layout_.tokens.push_back(std::move(part));
        layout_.elements.push_back({Element::kObject, false, layout_.elements.size()});
      } else {
        append_text(content, collapsed(part.text, attribute.name == "title"));
      }
    }
    if (has_text(content))
      found_.emplace_back(Segment{attribute.value, {tag, tag}, true, attribute.quote}, std::move(content));
  }

  std::string_view source_;
  Layout& layout_;
  std::vector<std::pair<Segment, Inlines>> found_;
};

}  // namespace

Range Layout::range_of(const Inline& mark) const {
  const Range range = marks[mark.id];
  if (mark.kind == Inline::kOpen) return {range.first, range.first};
  return mark.kind == Inline::kClose ? Range{range.last, range.last} : range;
}

Layout lay_out(std::string_view source, std::vector<Token> tokens, std::vector<Passage>& passages,
               std::vector<std::pair<Segment, Inlines>> attributes) {
  Layout layout;
  layout.elements = elements_of(source, tokens);
  layout.tokens = std::move(tokens);
  LineCounter lines(source);
  for (auto& [segment, content] : Segmenter(source, layout).find(std::move(attributes))) {
    layout.segments.push_back(segment);
    passages.push_back({std::move(content), lines.line_at(segment.span.begin)});
  }
  return layout;
}

void splice(const Layout& layout, size_t passage, const Inlines& translation, bool is_xml, Splicer& splicer) {
  const Segment& segment = layout.segments[passage];
  const bool needs_quotes = segment.is_attribute && segment.quote == 0;
  std::string html;
  for (const Inline& item : translation) {
    html += item.kind == Inline::kText ? escaped(item.text, is_xml, needs_quotes ? '"' : segment.quote)
                                       : splicer.text_of(layout.span_of(layout.range_of(item)));
  }
  splicer.replace(segment.span, needs_quotes ? '"' + html + '"' : std::move(html));
}

}  // namespace tolka::documents::html
