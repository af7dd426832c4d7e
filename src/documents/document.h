// A file as passages of text, and back. No format knows a model.
#pragma once

#include <memory>
#include <string_view>

#include "documents/passage.h"

namespace tolka::documents {

// Of a file, and of all that an archive unpacks to.
constexpr Index kMaxDocumentBytes = Index{512} << 20;

struct ReadOptions {
  std::string encoding;  // An iconv name, for a text format that is not in UTF-8 or UTF-16.
  std::string target;    // The BCP 47 tag of the translation's language, such as "pt-BR". Empty if unknown.
  Index max_bytes = kMaxDocumentBytes;  // Of all that an archive unpacks to. It also bounds an XML tree.
};

class Document {
 public:
  Document() = default;
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  virtual ~Document() = default;

  // The file, with a translation for each passage. One that equals its source keeps the bytes that it had.
  virtual std::string write(const std::vector<Inlines>& translations) const = 0;

  std::vector<Passage> passages;  // In reading order.
};

// Throws an Error for a bad file. The message names the cause and, if it can, the line, but not the file.
using Reader = std::unique_ptr<Document> (*)(std::string_view bytes, const ReadOptions& options);

// A text format's bytes in UTF-8, with any byte-order mark as U+FEFF. Throws an Error that names the line of
// invalid text.
std::string decoded(std::string_view bytes, const std::string& encoding);

}  // namespace tolka::documents
