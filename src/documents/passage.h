// What a document format hands to a translator, and gets back.
#pragma once

#include <string>
#include <vector>

#include "core/dtype.h"

namespace tolka::documents {

// A run of text, or a mark among the runs.
struct Inline {
  enum Kind {
    kText,  // UTF-8 as a reader sees it, with no escapes. A line feed or a tab in it ends a sentence.
    kOpen,  // Of bold, a link or the like. The pairs of kOpen and kClose are well nested, and share an id.
    kClose,
    kObject,  // Has the part of a word in its sentence but is not translated, as inline code or a field.
    kAnchor,  // Is no part of the sentence, as a comment, a bookmark, a footnote's mark or an image.
    kWrap,  // Reads as one space: the end of a line, or of a cue, within running text. No space is beside it.
  };

  Kind kind = kText;
  // Of an object: what a reader sees of it, for reports. A number or a printf directive is treated as one.
  std::string text;
  size_t id = 0;  // Of a mark. It means something only to the format.

  bool operator==(const Inline& other) const {
    return kind == other.kind && text == other.text && id == other.id;
  }
  bool operator!=(const Inline& other) const { return !(*this == other); }
};

// A translation has each mark of its source once:
// - Pairs are well nested. They, objects and anchors may change their order, but keep their parents. A pair
//   may have become empty.
// - Wraps keep their order, and may lie within any pair. One that was between sentences stays there. Another
//   takes the place of a space about as far into its sentence as it was; if there are too few, some are
//   adjacent.
// - White space at either end, and between sentences, is as it was.
// If the words come back as they were, it equals the source.
using Inlines = std::vector<Inline>;

// Text that is translated apart from all other, such as a paragraph, a cell or a message.
struct Passage {
  Inlines content;
  Index line = 0;         // Where it starts, from 1. In a format with no lines, the paragraph's number.
  std::string part = {};  // In an archive: the file that holds it.
};

// Adds to the last run, if that is text.
inline void append_text(Inlines& inlines, std::string_view text) {
  if (text.empty()) return;
  if (inlines.empty() || inlines.back().kind != Inline::kText) inlines.emplace_back();
  inlines.back().text += text;
}

}  // namespace tolka::documents
