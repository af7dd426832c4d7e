// The files that sentence-transformers keeps beside an encoder.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// Those at the top of the folder.
WantedFiles module_files();
// The pooling module's settings, relative to the folder. Empty if no modules.json lists one. Modules that
// are not supported are refused.
std::string pooling_file(const Path& folder);

// Sets the model's EmbeddingRules, if the files have a pooling module. Its tokenizer and frame are set.
void read_pooling(const Path& folder, StoredModel& model);
// If they have none: the mean, for a plain pretrained encoder alone.
void assume_pooling(const Path& folder, const Settings& config, EmbeddingRules& rules);
// The reverse, by file name.
std::map<std::string, nlohmann::json> pooling_files(const StoredModel& model);

}  // namespace tolka::formats::hf
