#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::corpus {

enum class DocumentFormat {
  kAuto,       // JSON Lines if a field is named, or the file's name or first line shows it; else text.
  kText,       // A file is one document, line ends and all, unless separator lines divide it.
  kJsonLines,  // Each line is an object with a document in one of its fields.
};

struct DocumentFiles {
  std::vector<std::string> paths;  // "-" is standard input.
  DocumentFormat format = DocumentFormat::kAuto;
  std::string field;  // Of JSON Lines; empty for "text".
  std::string encoding;
};

// A document, or as much of it as one line of its file holds. Never empty.
struct DocumentPart {
  std::string_view text;
  bool is_first = false;
  std::optional<double> fraction;  // Of all input, up to here.
};

// Visits the parts of all documents in order. In text, a line that is just `separator` ends a document.
void read_documents(const DocumentFiles& files, std::string_view separator,
                    const std::function<void(const DocumentPart&)>& visit);

}  // namespace tolka::corpus
