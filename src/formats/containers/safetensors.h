#pragma once

#include <string_view>

#include "core/stored_tensor.h"

namespace tolka::formats {

bool is_safetensors(std::string_view bytes);

// An int8 matrix is kept if the file has its scales, as a vector under its name with this ending.
constexpr const char* kScalesEnding = ".scales";

// The tensors point into `bytes`.
StoredTensors parse_safetensors(std::string_view bytes);
std::map<std::string, std::string> parse_safetensors_metadata(std::string_view bytes);

}  // namespace tolka::formats
