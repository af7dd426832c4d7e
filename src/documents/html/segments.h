// Finds the passages among tokens. Markdown's reader uses this too.
#pragma once

#include "documents/html/elements.h"
#include "documents/passage.h"

namespace tolka::documents::html {

// Inline elements that lie deeper are breaks.
constexpr size_t kMaxInlineDepth = 32;

// Tokens, with both ends included.
struct Range {
  size_t first = 0;
  size_t last = 0;
};

// Where a passage is.
struct Segment {
  TextRange span;
  Range tokens;  // Of an attribute, its tag.
  bool is_attribute = false;
  char quote = 0;  // Of an attribute, if it has any.
};

struct Layout {
  std::vector<Token> tokens;
  std::vector<Element> elements;  // By token.
  std::vector<Range> marks;       // By id.
  std::vector<Segment> segments;  // By passage. Each comes before those that lie within its marks.

  TextRange span_of(Range range) const {
    return {tokens[range.first].span.begin, tokens[range.last].span.end};
  }
  // The tokens that spell a mark.
  Range range_of(const Inline& mark) const;
};

// Fills `passages`, in the order of the source. `attributes` are more of them, which no tag spells.
Layout lay_out(std::string_view source, std::vector<Token> tokens, std::vector<Passage>& passages,
               std::vector<std::pair<Segment, Inlines>> attributes = {});

// Replaces a passage by its translation in HTML. The passages within it must have been replaced.
void splice(const Layout& layout, size_t passage, const Inlines& translation, bool is_xml, Splicer& splicer);

}  // namespace tolka::documents::html
