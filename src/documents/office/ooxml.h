// Office Open XML, in its transitional and strict forms.
#pragma once

#include "documents/document.h"

namespace tolka::documents {

std::unique_ptr<Document> read_docx(std::string_view bytes, const ReadOptions& options);
std::unique_ptr<Document> read_pptx(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
