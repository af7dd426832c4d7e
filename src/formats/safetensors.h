#pragma once

#include <string_view>

#include "core/stored_tensor.h"

namespace tolka::formats {

bool is_safetensors(std::string_view bytes);

// The tensors point into `bytes`.
StoredTensors parse_safetensors(std::string_view bytes);
std::map<std::string, std::string> parse_safetensors_metadata(std::string_view bytes);

}  // namespace tolka::formats
