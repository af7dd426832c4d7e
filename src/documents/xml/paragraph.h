// Running text in XML. A format lists a paragraph's content as atoms; this makes passages of them, and writes
// the paragraph anew from their translations.
#pragma once

#include "documents/xml/editor.h"

namespace tolka::documents {

// An element that only gives its content a style. It can be cut, and merged with another of that style.
struct Run {
  std::string_view start = {};  // Its start tag and properties. Empty for content that is in no run.
  std::string_view end = {};
  size_t style = 0;  // The same for runs that look the same.
};

struct Atom {
  enum Kind {
    kText,
    kOpen,  // Of a link or the like, which is never cut. A kClose follows, well nested.
    kClose,
    kObject,
    kAnchor,
    kWrap,
    kFixed,       // Stays where it is, and ends a passage. So do the pairs around it.
    kDisposable,  // Is left out of a translation, as a spelling checker's mark.
  };

  Kind kind = kFixed;
  std::string_view span;
  Run run = {};
  std::string text = {};   // Of kText and kObject.
  std::string range = {};  // Marks that share one, as a bookmark's start and end do, keep their order.
  size_t count = 1;        // The mark is made of this atom and the next count - 1, whatever their kinds.
  std::vector<std::string> inner_ranges = {};  // Of marks that lie within `span`.
};

// Writes text within a run. `after_word` is false at a passage's start and after white space.
using WriteText = std::function<void(XmlWriter& writer, std::string_view text, bool after_word)>;

class Paragraph {
 public:
  // Adds its passages to `document`. With no `write_text`, text is only escaped.
  Paragraph(std::vector<Atom> atoms, XmlDocument& document, Index line, WriteText write_text = {});

  bool has_passages() const { return !segments_.empty(); }
  bool is_changed(const XmlWriter& writer) const;
  void write(XmlWriter& writer) const;

 private:
  class RunWriter;

  // The atoms [first, last) of a passage, and the one whose run takes text that is in no pair.
  struct Segment {
    size_t first, last, base;
  };

  // By the atom that opens it: the one that closes it, and the one whose run takes the text directly within.
  struct Pair {
    size_t close, base;
  };

  void match_pairs(Index line);
  void add_passage(std::vector<size_t> marks, XmlDocument& document, Index line);
  size_t choose_bases(const std::vector<size_t>& marks);
  Inlines content_of(const std::vector<size_t>& marks, size_t base) const;
  Inlines with_ranges_around_their_holders(const Inlines& translation) const;
  Inlines with_ranges_in_order(Inlines translation) const;
  void write_translation(const Inlines& translation, size_t base, RunWriter& runs) const;

  std::vector<Atom> atoms_;  // A mark's id is the index of its first atom.
  std::map<size_t, Pair> pairs_;
  std::vector<Segment> segments_;
  size_t first_passage_;
  WriteText write_text_;
};

// Makes the atoms, which are the content of `element`, passages that are translated in place.
void translate_content(XmlDocument& document, const XmlNode& element, std::vector<Atom> atoms, Index line,
                       WriteText write_text = {});

// The same for an element that holds plain text.
void translate_text(XmlDocument& document, const XmlNode& element, Index line);

}  // namespace tolka::documents
