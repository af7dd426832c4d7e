#include "documents/office/odt_paragraphs.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"

namespace tolka::documents::office {
namespace {

// A longer <text:s> is layout, and stays where it is.
constexpr Index kMaxSpaces = 16;

bool is_container(const XmlNode& node) {
  return node.is({"text:a", "text:meta", "text:span"}) && !node.inner.empty();
}

// Bookmarks, index marks and the like, which take no room.
bool is_point(const XmlNode& node) {
  return !node.is_element() || node.is({"text:bookmark", "text:change"}) || ends_with(node.name, "-mark") ||
         ends_with(node.name, "-start") || ends_with(node.name, "-end");
}

std::string range_of(const XmlNode& node) {
  if (starts_with(node.name, "field:")) return "field";
  for (const char* name : {"office:name", "text:change-id", "text:id", "text:name"}) {
    if (node.find_attribute(name) != nullptr) return name + node.attribute(name);
  }
  return {};
}

// Readers of OpenDocument collapse white space, so all but a single space after a word is an element.
void write_text(XmlWriter& writer, std::string_view text, bool after_word, const std::string& prefix) {
  while (!text.empty()) {
    size_t size = 1;
    if (text[0] == '\t' || text[0] == '\n') {
      writer.markup(fmt::format("<{}{}/>", prefix, text[0] == '\t' ? "tab" : "line-break"));
    } else if (text[0] == ' ' && !after_word) {
      size = std::min(text.find_first_not_of(' '), text.size());
      writer.markup(size == 1 ? fmt::format("<{}s/>", prefix)
                              : fmt::format("<{0}s {0}c=\"{1}\"/>", prefix, size));
    } else {
      if (text[0] != ' ') size = std::min(text.find_first_of(" \t\n"), text.size());
      writer.text(text.substr(0, size));
    }
    after_word = static_cast<unsigned char>(text[size - 1]) > ' ';
    text.remove_prefix(size);
  }
}

}  // namespace

OdtParagraphs::OdtParagraphs(XmlDocument& document, const XmlNode& root) : document_(document) {
  for (const XmlNode& style : root.child("office:automatic-styles").children) {
    if (style.attribute("style:family") != "text") continue;
    automatic_styles_[style.attribute("style:name")] =
        styles_.number(style.child("style:text-properties"), style.attribute("style:parent-style-name"));
  }
}

void OdtParagraphs::translate(const XmlNode& paragraph, Index number) {
  drops_space_ = true;
  add_children(paragraph, {});
  translate_content(
      document_, paragraph, std::move(atoms_), number,
      [prefix = document_.spelling("text:")](XmlWriter& writer, std::string_view text, bool after_word) {
        write_text(writer, text, after_word, prefix);
      });
  atoms_.clear();
}

size_t OdtParagraphs::style_of(const XmlNode& span) {
  const std::string name = span.attribute("text:style-name");
  const std::string classes = span.attribute("text:class-names");
  const auto automatic = automatic_styles_.find(name);
  if (automatic != automatic_styles_.end() && classes.empty()) return automatic->second;
  return styles_.number({}, classes.empty() ? name : name + " " + classes);
}

void OdtParagraphs::add_children(const XmlNode& parent, const Run& run) {
  for (const XmlNode& node : parent.children) {
    if (node.is_text()) {
      add_text(node, run);
    } else if (!is_container(node)) {
      add_element(node, run);
    } else if (node.name == "text:span" &&
               std::none_of(node.children.begin(), node.children.end(), is_container)) {
      add_children(node, {node.start_tag(), node.end_tag(), style_of(node)});
    } else {
      atoms_.push_back({Atom::kOpen, node.start_tag()});
      add_children(node, {});
      atoms_.push_back({Atom::kClose, node.end_tag()});
    }
  }
}

void OdtParagraphs::add_text(const XmlNode& node, const Run& run) {
  std::string text;
  for (const char c : node.text()) {
    const bool is_space = c == ' ' || c == '\t' || c == '\n' || c == '\r';
    if (!is_space || !drops_space_) text += is_space ? ' ' : c;
    drops_space_ = is_space;
  }
  const Atom::Kind kind = text.empty() ? Atom::kDisposable : Atom::kText;
  atoms_.push_back({kind, node.outer, run, std::move(text)});
}

void OdtParagraphs::add_element(const XmlNode& node, const Run& run) {
  Atom atom{Atom::kAnchor, node.outer, run};
  if (node.name == "text:s") {
    const Index count = parse_count(node.attribute("text:c")).value_or(1);
    atom.kind = count <= kMaxSpaces ? Atom::kText : Atom::kFixed;
    if (atom.kind == Atom::kText) atom.text.assign(count, ' ');
  } else if (node.is({"text:line-break", "text:tab"})) {
    atom.kind = Atom::kText;
    atom.text = node.name == "text:tab" ? "\t" : "\n";
  } else if (node.is({"office:event-listeners", "text:number"})) {
    atom.kind = Atom::kFixed;
  } else if (node.is({"text:soft-page-break", "text:span"})) {
    atom.kind = Atom::kDisposable;
  } else if (node.name == "#entity" ||
             (starts_with(node.name, "text:") && !is_point(node) && node.name != "text:note")) {
    atom.kind = Atom::kObject;  // A field.
    atom.text = node.text();
  } else {
    atom.range = range_of(node);
  }
  if (atom.kind == Atom::kObject || (atom.kind != Atom::kDisposable && !is_point(node))) drops_space_ = false;
  atoms_.push_back(std::move(atom));
}

}  // namespace tolka::documents::office
