#pragma once

#include "formats/stored_model.h"

namespace tolka::formats {

// Makes the model's tokenizers from the files in `folder`, as its TokenizerFiles say, and keeps the files'
// contents there. A token that the config has no room for is refused.
void read_tokenizers(const Path& folder, StoredModel& model);

}  // namespace tolka::formats
