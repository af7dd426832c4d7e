// The paragraphs of OpenDocument.
#pragma once

#include "documents/office/style_table.h"
#include "documents/xml/paragraph.h"

namespace tolka::documents::office {

class OdtParagraphs {
 public:
  // Takes the automatic styles from `root`.
  OdtParagraphs(XmlDocument& document, const XmlNode& root);

  // Leaves out the paragraphs of any notes and frames within it.
  void translate(const XmlNode& paragraph, Index number);

 private:
  size_t style_of(const XmlNode& span);
  void add_children(const XmlNode& parent, const Run& run);
  void add_text(const XmlNode& node, const Run& run);
  void add_element(const XmlNode& node, const Run& run);

  XmlDocument& document_;
  StyleTable styles_;
  std::map<std::string, size_t> automatic_styles_;  // By name.
  std::vector<Atom> atoms_;
  bool drops_space_ = true;  // At a paragraph's start, and after white space.
};

}  // namespace tolka::documents::office
