// Model folders as transformers' save_pretrained() writes them.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::hf {

// `weights_file` may be empty, for the folder's own.
StoredModel read_folder(const Path& folder, const Path& weights_file);
// The same from all but the weights, so that StoredModel::parameters is empty.
StoredModel read_description(const Path& folder);

// Fetches the files that read_folder() reads, or those of a Tolka or CTranslate2 model. A family's weights
// come only if it is supported.
Path download(const std::string& name, const OnDownload& progress);

}  // namespace tolka::formats::hf
