#pragma once

#include "documents/document.h"

namespace tolka::documents {

// EPUB 2 or 3.
std::unique_ptr<Document> read_epub(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
