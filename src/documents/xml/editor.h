// An XML file as its source and a list of edits. All that no edit covers comes back byte for byte.
#pragma once

#include <functional>
#include <map>

#include "documents/document.h"
#include "documents/xml/tree.h"

namespace tolka::documents {

class XmlWriter;

// Every span that it is given is a view into its source, as those of its tree are.
class XmlDocument final : public Document {
 public:
  using Write = std::function<void(XmlWriter&)>;

  XmlDocument(std::string_view bytes, const ReadOptions& options);

  // Called once. The caller owns the tree, which is far larger than the source and is not needed for writing.
  XmlNode parse();
  Index line_of(const XmlNode& node);

  // Edits may nest: one within `span` takes effect wherever `write` copies that part.
  void replace(std::string_view span, Write write);
  void replace(std::string_view span, std::string markup);
  // Also of an element such as <a/>.
  void replace_content(const XmlNode& element, Write write);
  void prepend_child(const XmlNode& element, const std::string& markup);
  void set_attribute(const XmlNode& element, std::string_view name, std::string_view value);
  void remove_attribute(const XmlNode& element, std::string_view name);
  // Makes it a passage, unless it is missing or blank.
  void translate_attribute(const XmlNode& element, std::string_view name, Index line);

  // A name such as "w:t" with this file's prefix, which is declared if need be. Only while the tree exists.
  std::string spelling(std::string_view name);

  std::string write(const std::vector<Inlines>& translations) const override;

 private:
  friend class XmlWriter;

  struct Edit {
    std::string_view span;
    Write write;
  };

  std::string source_;
  Index max_bytes_;
  std::vector<Edit> edits_;
  std::map<std::string, std::string, std::less<>> prefixes_;  // The usual ones, and the root's own.
  std::string_view root_attributes_end_;
  size_t counted_bytes_ = 0;  // Where line_of() was last asked.
  Index counted_lines_ = 1;
};

class XmlWriter {
 public:
  XmlWriter(const XmlDocument& document, const std::vector<Inlines>& translations);

  const Inlines& translation(size_t passage) const { return translations_[passage]; }
  // Whether any translation in [first, last) differs from its source.
  bool is_changed(size_t first, size_t last) const { return changed_[last] > changed_[first]; }

  // A span of the source, with the edits within it.
  void copy(std::string_view span);
  void markup(std::string_view markup) { output_ += markup; }
  // Escaped, and without the characters that XML forbids.
  void text(std::string_view text);

  std::string take() { return std::move(output_); }

 private:
  const std::vector<Inlines>& translations_;
  std::vector<size_t> changed_;                  // The count before each passage.
  std::vector<const XmlDocument::Edit*> edits_;  // By position, each before those within it.
  size_t first_nested_ = 0;                      // Past the edit that is being written.
  std::string_view line_end_;
  size_t max_bytes_;
  std::string output_;
};

// Fit to stand between quotes of either kind.
std::string escape_attribute(std::string_view value);

}  // namespace tolka::documents
