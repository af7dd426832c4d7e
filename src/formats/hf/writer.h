#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::hf {

// Writes the model into an existing folder, for transformers' Auto classes. A model that no family can
// express is refused with the reason, before any weights are written. A shortlist is left behind.
void write_folder(const Path& folder, const StoredModel& model);

}  // namespace tolka::formats::hf
