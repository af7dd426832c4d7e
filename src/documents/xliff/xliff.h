#pragma once

#include "documents/document.h"

namespace tolka::documents {

// XLIFF 1.2 or 2.x. Its passages are the sources that have no translation yet.
std::unique_ptr<Document> read_xliff(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
