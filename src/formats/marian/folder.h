// A Marian model's files: its weights, and beside them its vocabularies and perhaps a config and a shortlist.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::marian {

// Whether this is a model's weights or a decoder's config.
bool is_file(const Path& file);
bool is_folder(const Path& folder);

StoredModel read_file(const Path& file);
StoredModel read_folder(const Path& folder);

}  // namespace tolka::formats::marian
