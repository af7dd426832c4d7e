#pragma once

#include "documents/document.h"

namespace tolka::documents {

// Each line is a passage.
std::unique_ptr<Document> read_plain_text(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
