// The GGUF container: typed metadata, a list of tensors, and their bytes.
#pragma once

#include <nlohmann/json.hpp>

#include "core/stored_tensor.h"

namespace tolka::formats::gguf {

struct Container {
  nlohmann::json metadata = nlohmann::json::object();  // Its strings need not be UTF-8.
  StoredTensors tensors;                               // Shapes are in C's order, the reverse of the file's.
};

bool is_gguf(std::string_view bytes);

// The tensors point into `bytes`. Limits: 65,536 keys and as many tensors, and 8 million items in all lists.
Container parse_container(std::string_view bytes);

// Maps a file. If that is a part of a split model, it maps all the parts.
Container read_container(const Path& file);

// The names of all parts, in order, if `name` is like "model-00002-of-00003.gguf". Else just `name`.
std::vector<std::string> part_names(const std::string& name);

}  // namespace tolka::formats::gguf
