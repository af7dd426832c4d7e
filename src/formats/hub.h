#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tolka::formats {

// Optional. Called as a file arrives; `total` is 0 if unknown.
using OnDownload = std::function<void(const std::string& file, Index received, Index total)>;

// Whether `name` has the form owner/name, by the Hugging Face hub's rules.
bool is_hub_name(std::string_view name);

// Whether `name` is that of a file in a folder: letters, digits, and single dots, hyphens and underscores
// between.
bool is_plain_file_name(std::string_view name);

// Returns the folder in the Hugging Face cache that has the model's files, all from one commit, and first
// downloads those that it lacks. Each entry of `wanted` lists file names, best first: the first that the
// repository has is fetched, and it is no error to have none. A name may start with one folder.
// docs/downloads.md says when the hub is asked.
//
// `progress` may be empty. It is called for each piece received, and what it throws ends the download.
Path download_model(const std::string& name, const std::vector<std::vector<std::string>>& wanted,
                    const OnDownload& progress);

}  // namespace tolka::formats
