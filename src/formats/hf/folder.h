// Model folders as transformers' save_pretrained() writes them.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats::hf {

StoredModel read_folder(const Path& folder);
// `file` is the folder's config.json, or the weights to use.
StoredModel read_folder_of(const Path& file);

// Fetches the files that read_folder() reads. The weights come only if the family is supported.
Path download(const std::string& name, const std::function<void(const DownloadProgress&)>& progress);

}  // namespace tolka::formats::hf
