#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// Writes the model into an existing folder, for transformers' Auto classes. A model that no family can
// express is refused with the reason, before any weights are written. A shortlist is left behind.
void write_folder(const Path& folder, const StoredModel& model);
// The one that the model was read as, or else would be written as. Throws if there is none.
Family family_of(const StoredModel& model);

}  // namespace tolka::formats::hf
