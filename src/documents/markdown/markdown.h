#pragma once

#include "documents/document.h"

namespace tolka::documents {

// In GitHub's dialect.
std::unique_ptr<Document> read_markdown(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
