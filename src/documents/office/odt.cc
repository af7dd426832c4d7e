#include "documents/readers.h"

#include <algorithm>

#include "core/error.h"
#include "documents/archive.h"
#include "documents/office/odt_paragraphs.h"
#include "documents/office/proofing.h"
#include "documents/po/locale_name.h"

namespace tolka::documents {
namespace {

void find_text(XmlDocument& document, const XmlNode& node, office::OdtParagraphs& paragraphs, Index& number) {
  if (node.name == "text:tracked-changes") return;  // It holds deleted text.
  if (node.is({"text:p", "text:h"})) paragraphs.translate(node, ++number);
  if (node.is({"svg:title", "svg:desc", "text:index-title-template"})) {
    translate_text(document, node, std::max<Index>(number, 1));
  }
  if (node.name == "text:a") document.translate_attribute(node, "office:title", number);
  for (const XmlNode& child : node.children) find_text(document, child, paragraphs, number);
}

class LanguageSetter {
 public:
  LanguageSetter(XmlDocument& document, const std::string& target, const po::LocaleName& locale)
      : document_(document), target_(target) {
    const office::ScriptClass script = office::script_class(target);
    const bool western = script == office::ScriptClass::kWestern;
    const std::string prefix = western ? "fo:" : "style:";
    const std::string suffix = western                                     ? ""
                               : script == office::ScriptClass::kEastAsian ? "-asian"
                                                                           : "-complex";
    attributes_ = {{prefix + "language" + suffix, locale.language},
                   {prefix + "country" + suffix, locale.region.empty() ? "none" : locale.region},
                   {prefix + "script" + suffix, locale.script},
                   {"style:rfc-language-tag" + suffix, locale.script.empty() ? "" : target}};
  }

  void visit(const XmlNode& node) {
    if (node.name == "dc:language") {
      document_.replace_content(node, [target = target_](XmlWriter& writer) { writer.text(target); });
    }
    const bool is_default =
        node.name == "style:default-style" && node.attribute("style:family") == "paragraph";
    if (const XmlNode& properties = node.child("style:text-properties")) {
      // "zxx" and "none" turn proofing off, as for code.
      const std::string stated = properties.attribute(attributes_.front().first);
      if (is_default || (!stated.empty() && stated != "zxx" && stated != "none")) set(properties);
    } else if (is_default) {
      add_properties(node);
    }
    for (const XmlNode& child : node.children) visit(child);
  }

 private:
  void set(const XmlNode& properties) {
    for (const auto& [name, value] : attributes_) {
      if (value.empty()) {
        document_.remove_attribute(properties, name);
      } else {
        document_.set_attribute(properties, name, value);
      }
    }
  }

  void add_properties(const XmlNode& style) {
    std::string markup = "<" + document_.spelling("style:text-properties");
    for (const auto& [name, value] : attributes_) {
      if (!value.empty())
        markup += fmt::format(" {}=\"{}\"", document_.spelling(name), escape_attribute(value));
    }
    markup += "/>";
    if (style.inner.empty()) {
      document_.prepend_child(style, markup);
    } else {
      document_.replace(end_of(style.inner), markup);
    }
  }

  XmlDocument& document_;
  const std::string& target_;
  std::vector<std::pair<std::string, std::string>> attributes_;  // The language is first.
};

}  // namespace

std::unique_ptr<Document> read_odt(std::string_view bytes, const ReadOptions& options) {
  auto archive = std::make_unique<Archive>(bytes, options, "ODT");
  bool encrypted = !archive->find("encrypted-package").empty();
  archive->inspect_xml(archive->find("META-INF/manifest.xml"), [&](const XmlNode& root) {
    for (const XmlNode& entry : root.children) encrypted = encrypted || entry.child("encryption-data");
  });
  require(!encrypted, "the file is encrypted; save a copy with no password");
  require(!archive->find("content.xml").empty(),
          "the file is a ZIP archive, but not ODT: it has no content.xml");

  const std::optional<po::LocaleName> locale = po::parse_locale_name(options.target);
  for (const std::string_view name : {"content.xml", "styles.xml", "meta.xml"}) {
    archive->edit_xml(archive->find(name), [&](XmlDocument& document, const XmlNode& root) {
      require(name != "content.xml" || root.child("office:body").child("office:text"),
              "the file is not ODT: its body is not text");
      office::OdtParagraphs paragraphs(document, root);
      Index number = 0;
      find_text(document, root, paragraphs, number);
      if (locale) LanguageSetter(document, options.target, *locale).visit(root);
    });
  }
  return archive;
}

}  // namespace tolka::documents
