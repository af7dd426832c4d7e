#pragma once

#include "documents/document.h"

namespace tolka::documents {

// OpenDocument text.
std::unique_ptr<Document> read_odt(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
