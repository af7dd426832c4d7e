#pragma once

#include "formats/stored_model.h"

namespace tolka::formats {

// All the files that a tokenizer of this kind may have.
std::vector<std::string> file_names(TokenizerKind kind);

// Makes the model's tokenizers from the files in `folder`, as its TokenizerFiles say, and keeps the files'
// contents there. A token that the config has no room for is refused.
void read_tokenizers(const Path& folder, StoredModel& model);

}  // namespace tolka::formats
