#pragma once

#include "documents/document.h"

namespace tolka::documents {

// Each sentence is a passage, whatever lines and cues it runs over.
std::unique_ptr<Document> read_srt(std::string_view bytes, const ReadOptions& options);
std::unique_ptr<Document> read_vtt(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
