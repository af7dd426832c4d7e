// The files that sentence-transformers keeps beside an encoder.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// Those at the top of the folder.
WantedFiles module_files();
// The pooling module's settings, relative to the folder. Empty if the folder has no modules.json. Modules
// that are not supported are refused.
std::string pooling_file(const Path& folder);

// Sets the model's EmbeddingRules. Its tokenizer and frame are set.
void read_pooling(const Path& folder, StoredModel& model);
// The reverse, by file name.
std::map<std::string, nlohmann::json> pooling_files(const StoredModel& model);

}  // namespace tolka::formats::hf
