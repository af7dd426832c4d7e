// The paragraphs of WordprocessingML.
#pragma once

#include "documents/office/style_table.h"
#include "documents/xml/paragraph.h"

namespace tolka::documents::office {

// Reads the paragraphs of one story, such as the body or a text box, in order: a field may span several.
class WordStory {
 public:
  WordStory(XmlDocument& document, StyleTable& styles) : document_(document), styles_(styles) {}

  // Leaves out the paragraphs of any text boxes within it.
  void translate(const XmlNode& paragraph, Index number);

 private:
  // A complex field: its start, its instruction, a separator, its result and its end are separate runs.
  struct Field {
    const XmlNode* parent;  // Of its start. Null if its separator has another.
    size_t start;           // An atom's index, as `separator` is.
    bool is_nested_in_frozen;
    std::string instruction = {};
    size_t separator = 0;
    bool is_separated = false;
    bool is_frozen = true;  // Whether what comes now is closed to translation.
  };

  bool is_frozen() const { return !fields_.empty() && fields_.back().is_frozen; }
  void add(Atom atom);
  void add_children(const XmlNode& parent);
  void add_pair(const XmlNode& element, const XmlNode& content);
  void add_run(const XmlNode& element, const XmlNode& parent);
  void add_field_mark(const XmlNode& mark, const Run& run, const XmlNode& parent);
  void end_field(const XmlNode& parent);

  XmlDocument& document_;
  StyleTable& styles_;
  std::vector<Atom> atoms_;
  std::vector<Field> fields_;  // Those that are open.
};

// Whether a w:sdt shows a value that Word computes or the user picks, such as a date or a citation.
bool is_computed_control(const XmlNode& control);

}  // namespace tolka::documents::office
