#pragma once

#include "documents/document.h"

namespace tolka::documents {

// A program's messages in JSON, as i18next, vue-i18n, FormatJS, Chrome or Flutter keeps them.
std::unique_ptr<Document> read_json_messages(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
