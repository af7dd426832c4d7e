#include "documents/readers.h"

#include "core/error.h"
#include "documents/archive.h"
#include "documents/xml/paragraph.h"

namespace tolka::documents {
namespace {

// Obfuscated fonts are listed as encrypted too, but need no key.
void refuse_drm(const Archive& archive) {
  bool encrypted = false;
  archive.inspect_xml(archive.find("META-INF/encryption.xml"), [&](const XmlNode& root) {
    for (const XmlNode& data : root.children) {
      const std::string method = data.child("EncryptionMethod").attribute("Algorithm");
      encrypted =
          encrypted || (data.name == "EncryptedData" && method != "http://www.idpf.org/2008/embedding" &&
                        method != "http://ns.adobe.com/pdf/enc#RC");
    }
  });
  require(!encrypted, "the book is encrypted with DRM; only a copy without it can be translated");
}

// In the package document and the NCX.
class LabelFinder {
 public:
  LabelFinder(XmlDocument& document, const std::string& target) : document_(document), target_(target) {}

  void find(const XmlNode& root) {
    set_language(root);
    visit(root);
    const XmlNode& metadata = root.child("metadata");
    if (!metadata || has_language_ || target_.empty()) return;
    document_.prepend_child(metadata, fmt::format(R"(<dc:language xmlns:dc="{}">{}</dc:language>)",
                                                  namespace_uri("dc"), escape_attribute(target_)));
  }

 private:
  void set_language(const XmlNode& node) {
    if (target_.empty() || node.find_attribute("xml:lang") == nullptr) return;
    document_.set_attribute(node, "xml:lang", target_);
  }

  void translate(const XmlNode& node) {
    if (node) translate_text(document_, node, document_.line_of(node));
  }

  void visit(const XmlNode& parent) {
    for (const XmlNode& node : parent.children) {
      if (node.is({"dc:title", "dc:description", "docTitle", "navInfo", "navLabel"})) {
        set_language(node);
        translate(node.child("text") ? node.child("text") : node);
      } else if (node.name == "reference") {
        document_.translate_attribute(node, "title", document_.line_of(node));
      } else if (node.name == "dc:language" && !has_language_ && !target_.empty()) {
        // The first is the book's main language.
        has_language_ = true;
        document_.replace_content(node, [target = target_](XmlWriter& writer) { writer.text(target); });
      } else {
        visit(node);
      }
    }
  }

  XmlDocument& document_;
  const std::string& target_;
  bool has_language_ = false;
};

void read_package(Archive& archive, const std::string& package, const std::string& target) {
  std::vector<std::string> pages;
  std::vector<std::string> tables_of_contents;
  archive.edit_xml(package, [&](XmlDocument& document, const XmlNode& root) {
    require(root.child("manifest") && root.child("spine"), "the package has no manifest or no spine");
    LabelFinder(document, target).find(root);
    std::map<std::string, std::string> pages_by_id;
    for (const XmlNode& item : root.child("manifest").children) {
      const std::string type = item.attribute("media-type");
      const std::string entry = archive.resolve(package, item.attribute("href"));
      if (type == "application/x-dtbncx+xml") tables_of_contents.push_back(entry);
      if (type == "application/xhtml+xml" || type == "text/html") pages_by_id[item.attribute("id")] = entry;
    }
    for (const XmlNode& item : root.child("spine").children) {
      auto page = pages_by_id.extract(item.attribute("idref"));
      if (page) pages.push_back(std::move(page.mapped()));
    }
    // The navigation document need not be in the spine.
    for (const auto& [id, entry] : pages_by_id) pages.push_back(entry);
  });
  for (const std::string& page : pages) archive.add_part(page, read_xhtml);
  for (const std::string& entry : tables_of_contents) {
    archive.edit_xml(
        entry, [&](XmlDocument& document, const XmlNode& root) { LabelFinder(document, target).find(root); });
  }
}

}  // namespace

std::unique_ptr<Document> read_epub(std::string_view bytes, const ReadOptions& options) {
  auto archive = std::make_unique<Archive>(bytes, options, "EPUB");
  refuse_drm(*archive);
  std::vector<std::string> packages;
  archive->inspect_xml(archive->find("META-INF/container.xml"), [&](const XmlNode& root) {
    for (const XmlNode& file : root.child("rootfiles").children) {
      const std::string type = file.attribute("media-type");
      std::string entry = archive->resolve("", file.attribute("full-path"));
      if (entry.empty() || (!type.empty() && type != "application/oebps-package+xml")) continue;
      packages.push_back(std::move(entry));
    }
  });
  require(!packages.empty(),
          "the file is a ZIP archive, but not EPUB: META-INF/container.xml names no package");
  for (const std::string& package : packages) read_package(*archive, package, options.target);
  return archive;
}

}  // namespace tolka::documents
