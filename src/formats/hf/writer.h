#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::hf {

// Writes the model into an existing folder, for transformers' Auto classes. A model that MarianMT, T5 and
// GPT-2 cannot express is refused with the reason, before anything is written.
void write_folder(const Path& folder, const StoredModel& model);

}  // namespace tolka::formats::hf
