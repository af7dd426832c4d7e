// A passage as one text, with its marks at offsets into it.
#pragma once

#include "api/translation/span.h"
#include "documents/passage.h"

namespace tolka::api {

using documents::Inline;
using documents::Inlines;

// A pair of marks, an object or an anchor.
struct Element {
  Inline open;
  Inline close;  // Of a pair.
  Span span;     // An object has kObjectMark in the text.
  std::vector<size_t> children = {};
  bool follows_space = false;
  bool precedes_space = false;
};

struct Wrap {
  Span span;  // A space.
  Inline mark;
};

struct MarkedText {
  // Leaves out soft hyphens and the other invisible characters that spell nothing.
  explicit MarkedText(const Inlines& inlines);

  bool has_marks() const { return elements.size() > 1 || !wraps.empty(); }
  // Whether a mark lies so within a sentence that only alignments can tell its place in the translation.
  bool has_mark_within(Span sentence) const;
  // Its index among the elements, or 0 if there is none.
  size_t object_at(size_t offset) const;
  // With its objects as a reader sees them.
  std::string shown(Span span) const;

  std::string text;
  std::vector<Element> elements;  // In the order of their starts. The first is the whole.
  std::vector<size_t> objects;    // Among the elements.
  std::vector<size_t> edges;      // The offsets of pairs' ends and of anchors, rising.
  std::vector<Wrap> wraps;

 private:
  std::vector<size_t>::const_iterator first_object_from(size_t offset) const;
};

}  // namespace tolka::api
