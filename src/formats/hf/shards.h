// A model's weights, in one file or in several with an index.
#pragma once

#include "core/stored_tensor.h"

namespace tolka::formats::hf {

// The names that the weights or their index may have, best first.
std::vector<std::string> weights_file_names();
bool has_weights(const Path& folder);
// The first of them that the folder has. For a `given` file that is one of the folder's shards, their index.
Path find_weights(const Path& folder, const Path& given = {});

// The files that an index lists. None for another file.
std::vector<std::string> shard_names(const Path& file);
StoredTensors read_all_weights(const Path& file);

}  // namespace tolka::formats::hf
