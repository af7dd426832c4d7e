// Model folders as transformers' save_pretrained() writes them.
#pragma once

#include "formats/settings.h"
#include "formats/stored_model.h"

namespace tolka::formats::hf {

// `weights_file` may be empty, for the folder's own.
StoredModel read_folder(const Path& folder, const Path& weights_file);
// The same from all but the weights, so that StoredModel::parameters is empty.
StoredModel read_description(const Path& folder);

// config.json, and the architecture that it describes.
Settings read_config(const Path& folder);
model::Config read_sizes(const Settings& config);

}  // namespace tolka::formats::hf
