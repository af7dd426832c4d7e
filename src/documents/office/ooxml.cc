#include "documents/readers.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/error.h"
#include "documents/archive.h"
#include "documents/office/ooxml_part.h"

namespace tolka::documents {
namespace {

struct Relationship {
  std::string id;
  std::string type;   // The last word of its URI.
  std::string entry;  // Empty if the archive lacks it.
};

// Of the parts that hold text or state its language. Slides are read in the presentation's order instead.
constexpr std::string_view kFollowed[] = {"chart",       "chartEx",        "chartUserShapes", "comments",
                                          "diagramData", "diagramDrawing", "endnotes",        "footer",
                                          "footnotes",   "header",         "notesSlide",      "styles"};

class PackageReader {
 public:
  PackageReader(Archive& archive, const std::string& target) : archive_(archive), target_(target) {}

  void read(std::string_view root_name, std::string_view format) {
    std::string main;
    for (const Relationship& relationship : relationships_of("")) {
      if (relationship.type == "officeDocument") main = relationship.entry;
      if (relationship.type == "core-properties") pending_.push_back(relationship.entry);
    }
    require(!main.empty(), "the file is a ZIP archive, but not {}: it names no main document", format);
    std::vector<std::string> slides;
    archive_.edit_xml(main, [&](XmlDocument& document, const XmlNode& root) {
      require(root.name == root_name, "the file is not {}: its main element is <{}>", format,
              printable(root.written_name()));
      office::translate_ooxml_part(document, root, target_);
      for (const XmlNode& slide : root.child("p:sldIdLst").children)
        slides.push_back(slide.attribute("r:id"));
    });

    std::map<std::string, std::string> entries;
    std::vector<std::string> parts;
    for (const Relationship& relationship : relationships_of(main)) {
      entries[relationship.id] = relationship.entry;
      // A master is seen only through a slide.
      if (is_followed(relationship.type, false)) parts.push_back(relationship.entry);
    }
    for (const std::string& id : slides) parts.push_back(entries[id]);
    pending_.insert(pending_.end(), parts.rbegin(), parts.rend());
    while (!pending_.empty()) read_next();
  }

 private:
  static bool is_followed(std::string_view type, bool shows_template) {
    if (type == "slideLayout" || type == "slideMaster") return shows_template;
    return std::count(std::begin(kFollowed), std::end(kFollowed), type) > 0;
  }

  // Of the whole package, if `part` is empty. None that were given before.
  std::vector<Relationship> relationships_of(const std::string& part) {
    const size_t name = part.find_last_of("/\\") + 1;
    const std::string entry = archive_.resolve(part, "_rels/" + part.substr(name) + ".rels");
    std::vector<Relationship> all;
    if (!inspected_.insert(entry).second) return all;
    archive_.inspect_xml(entry, [&](const XmlNode& root) {
      for (const XmlNode& node : root.children) {
        if (node.name != "Relationship" || node.attribute("TargetMode") == "External") continue;
        const std::string type = node.attribute("Type");
        all.push_back({node.attribute("Id"), type.substr(type.rfind('/') + 1),
                       archive_.resolve(part, node.attribute("Target"))});
      }
    });
    return all;
  }

  void read_next() {
    const std::string part = std::move(pending_.back());
    pending_.pop_back();
    std::optional<bool> shows_template;  // Nothing for a part that was read before.
    archive_.edit_xml(part, [&](XmlDocument& document, const XmlNode& root) {
      office::translate_ooxml_part(document, root, target_);
      const std::string shown = root.attribute("showMasterSp");
      shows_template = root.is({"p:sld", "p:sldLayout"}) && shown != "0" && shown != "false";
    });
    if (!shows_template) return;
    const std::vector<Relationship> related = relationships_of(part);
    for (auto next = related.rbegin(); next != related.rend(); ++next) {
      if (is_followed(next->type, *shows_template)) pending_.push_back(next->entry);
    }
  }

  Archive& archive_;
  const std::string& target_;
  std::vector<std::string> pending_;  // The next is last.
  std::set<std::string> inspected_;
};

std::unique_ptr<Document> read_package(std::string_view bytes, const ReadOptions& options,
                                       std::string_view root_name, std::string_view format) {
  auto archive = std::make_unique<Archive>(bytes, options, format);
  PackageReader(*archive, options.target).read(root_name, format);
  return archive;
}

}  // namespace

std::unique_ptr<Document> read_docx(std::string_view bytes, const ReadOptions& options) {
  return read_package(bytes, options, "w:document", "DOCX");
}

std::unique_ptr<Document> read_pptx(std::string_view bytes, const ReadOptions& options) {
  return read_package(bytes, options, "p:presentation", "PPTX");
}

}  // namespace tolka::documents
