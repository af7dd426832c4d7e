// A ZIP archive in memory, some of whose entries are documents.
#pragma once

#include <functional>
#include <map>

#include "documents/xml/editor.h"

struct zip;

namespace tolka::documents {

constexpr Index kMaxArchiveEntries = 50'000;
constexpr size_t kMaxEntryNameBytes = 1024;

// Its passages are those of its parts, in the order in which they are added. An entry that does not change is
// copied without being packed again, and all keep their order.
class Archive final : public Document {
 public:
  using ReadPart =
      std::function<std::unique_ptr<Document>(std::string_view bytes, const ReadOptions& options)>;

  // Unpacks every entry once, to check it. `format` is for messages, such as "DOCX".
  Archive(std::string_view bytes, ReadOptions options, std::string_view format);

  // The entry of that name, in whatever case. Empty if there is none.
  std::string find(std::string_view name) const;
  // The entry that a URI within the entry `base` refers to. Empty if there is none.
  std::string resolve(const std::string& base, std::string_view reference) const;

  // These take an entry's exact name, and put it before any error's message. They do nothing for an empty
  // name, and the first two nothing for an entry that is a part already.
  void add_part(const std::string& name, const ReadPart& read);
  void edit_xml(const std::string& name, const std::function<void(XmlDocument&, const XmlNode& root)>& edit);
  void inspect_xml(const std::string& name, const std::function<void(const XmlNode& root)>& inspect) const;

  std::string write(const std::vector<Inlines>& translations) const override;

 private:
  struct Part {
    std::unique_ptr<Document> document;
    size_t first_passage;
  };

  void check_entries();
  void with_entry(const std::string& name, const std::function<void(std::string_view bytes)>& use) const;

  std::string bytes_;
  ReadOptions options_;
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::map<std::string, size_t, std::less<>> indexes_;
  std::map<std::string, std::string> names_;  // By their lower case.
  std::map<size_t, Part> parts_;              // By index.
};

}  // namespace tolka::documents
