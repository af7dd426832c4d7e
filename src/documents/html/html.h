#pragma once

#include "documents/document.h"

namespace tolka::documents {

// A page or a fragment. A page that starts with an XML declaration, or names XHTML's namespace, is XHTML.
std::unique_ptr<Document> read_html(std::string_view bytes, const ReadOptions& options);

// What is well-formed XML stays so.
std::unique_ptr<Document> read_xhtml(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
