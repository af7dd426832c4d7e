#include "documents/office/ooxml_part.h"

#include <algorithm>
#include <optional>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/office/proofing.h"
#include "documents/office/word_paragraphs.h"

namespace tolka::documents::office {
namespace {

// Elements, and their attributes that readers see or hear.
constexpr std::pair<std::string_view, std::string_view> kTextAttributes[] = {
    {"a:hlinkClick", "tooltip"}, {"p:cNvPr", "title"},          {"p:cNvPr", "descr"},
    {"?:cNvPr", "title"},        {"?:cNvPr", "descr"},          {"v:shape", "alt"},
    {"v:textpath", "string"},    {"w:hyperlink", "w:tooltip"},  {"w:tblCaption", "w:val"},
    {"wp:docPr", "title"},       {"w:tblDescription", "w:val"}, {"wp:docPr", "descr"}};

class TextFinder {
 public:
  explicit TextFinder(XmlDocument& document) : document_(document) {}

  void find(const XmlNode& root) {
    is_template_ = root.is({"p:sldLayout", "p:sldMaster"});
    WordStory story(document_, styles_);
    visit(root, story, {});
  }

 private:
  bool is_unseen(const XmlNode& node) const {
    if (node.name == "w:sdt") return is_computed_control(node);
    // A layout's placeholder only prompts the author.
    if (node.name == "p:sp") return is_template_ && node.child("p:nvSpPr").child("p:nvPr").child("p:ph");
    return node.is({"w:del", "w:moveFrom"});
  }

  // `paragraph` is the first passage of the w:p that holds `node`, if one does.
  void visit(const XmlNode& node, WordStory& story, std::optional<size_t> paragraph) {
    if (!node.is_element() || is_unseen(node)) return;
    const size_t first = document_.passages.size();
    if (node.is({"w:comment", "w:endnote", "w:footnote", "w:txbxContent"})) {
      WordStory own(document_, styles_);
      for (const XmlNode& child : node.children) visit(child, own, {});
      return;
    }
    if (node.name == "w:p") {
      story.translate(node, ++number_);
      paragraph = first;
    }
    if (node.name == "a:p") translate_drawing_paragraph(node);
    if (node.name == "p:text") translate_text(document_, node, ++number_);
    if (node.is({"c:lvl", "c:strCache", "c:strLit"})) {
      for (const XmlNode& point : node.children) translate_text(document_, point.child("c:v"), ++number_);
    }
    if (node.name == "c:tx") translate_text(document_, node.child("c:v"), ++number_);
    for (const auto& [element, attribute] : kTextAttributes) {
      if (node.name == element) document_.translate_attribute(node, attribute, std::max<Index>(number_, 1));
    }
    for (const XmlNode& child : node.children) visit(child, story, paragraph);
    if (node.name == "w:sdt") unbind(node.child("w:sdtPr"), paragraph.value_or(first));
  }

  // Word would fill a bound control from its data again, in the old language.
  void unbind(const XmlNode& properties, size_t first) {
    if (properties.child("w:showingPlcHdr")) return;
    for (const XmlNode& property : properties.children) {
      if (!property.is({"w:dataBinding", "w15:dataBinding"})) continue;
      document_.replace(property.outer,
                        [span = property.outer, first, last = document_.passages.size()](XmlWriter& writer) {
                          if (!writer.is_changed(first, last)) writer.copy(span);
                        });
    }
  }

  void translate_drawing_paragraph(const XmlNode& paragraph) {
    std::vector<Atom> atoms;
    for (const XmlNode& node : paragraph.children) {
      const XmlNode& text = node.child("a:t");
      if (node.name == "a:r" && !text.inner.empty() && text.is_plain_text()) {
        const Run run{up_to(node.outer, text.inner), up_to(end_of(text.inner), end_of(node.outer)),
                      styles_.number(node.child("a:rPr"))};
        atoms.push_back({Atom::kText, text.inner, run, text.text()});
      } else if (node.is({"a:br", "a:endParaRPr", "a:pPr"})) {
        atoms.push_back({Atom::kFixed, node.outer});
      } else if ((node.name == "a:r" && text.inner.empty()) || !node.is_element()) {
        atoms.push_back({Atom::kDisposable, node.outer});
      } else {
        atoms.push_back({Atom::kObject, node.outer, {}, text.text()});  // A field or an equation.
      }
    }
    translate_content(document_, paragraph, std::move(atoms), ++number_);
  }

  XmlDocument& document_;
  bool is_template_ = false;
  StyleTable styles_;
  Index number_ = 0;  // Of the last paragraph.
};

void set_languages(XmlDocument& document, const XmlNode& node, const std::string& target,
                   std::string_view word_attribute) {
  if (node.name == "w:lang") document.set_attribute(node, word_attribute, target);
  if (node.name == "a:rPr" ||
      (node.is({"a:defRPr", "a:endParaRPr"}) && node.find_attribute("lang") != nullptr)) {
    document.set_attribute(node, "lang", target);
    document.remove_attribute(node, "err");  // It marks a misspelt word.
  }
  if (node.name == "dc:language") {
    document.replace_content(node, [target](XmlWriter& writer) { writer.text(target); });
  }
  for (const XmlNode& child : node.children) set_languages(document, child, target, word_attribute);
}

// Gives the styles' defaults a w:lang, with whichever of its ancestors are missing.
void add_default_language(XmlDocument& document, const XmlNode& styles, const std::string& target,
                          std::string_view attribute) {
  const XmlNode* parent = &styles;
  std::vector<std::string> missing;
  for (const char* name : {"w:docDefaults", "w:rPrDefault", "w:rPr", "w:lang"}) {
    if (missing.empty() && parent->child(name)) {
      parent = &parent->child(name);
    } else {
      missing.push_back(document.spelling(name));
    }
  }
  if (missing.empty()) return;
  std::string markup =
      "<" + missing.back() + " " + document.spelling(attribute) + "=\"" + escape_attribute(target) + "\"/>";
  for (auto name = missing.rbegin() + 1; name != missing.rend(); ++name) {
    markup = fmt::format("<{0}>{1}</{0}>", *name, markup);
  }
  if (parent->name != "w:rPr" || parent->inner.empty()) {
    document.prepend_child(*parent, markup);
    return;
  }
  const auto later = std::find_if(parent->children.begin(), parent->children.end(), [](const XmlNode& node) {
    return node.is({"w:eastAsianLayout", "w:specVanish", "w:oMath"}) || starts_with(node.name, "w14:");
  });
  document.replace(later == parent->children.end() ? end_of(parent->inner) : later->outer.substr(0, 0),
                   markup);
}

}  // namespace

void translate_ooxml_part(XmlDocument& document, const XmlNode& root, const std::string& target) {
  TextFinder(document).find(root);
  if (target.empty()) return;
  const ScriptClass script = script_class(target);
  const std::string_view attribute = script == ScriptClass::kWestern     ? "w:val"
                                     : script == ScriptClass::kEastAsian ? "w:eastAsia"
                                                                         : "w:bidi";
  set_languages(document, root, target, attribute);
  if (root.name == "w:styles") add_default_language(document, root, target, attribute);
}

}  // namespace tolka::documents::office
