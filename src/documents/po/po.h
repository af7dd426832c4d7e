#pragma once

#include "documents/document.h"

namespace tolka::documents {

// A gettext catalogue or template. Its empty translations are filled, and marked fuzzy.
std::unique_ptr<Document> read_po(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
