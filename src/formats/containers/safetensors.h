#pragma once

#include <string_view>

#include "core/stored_tensor.h"

namespace tolka::formats {

bool is_safetensors(std::string_view bytes);

// An int8 matrix is kept if the file has its scales, as a vector under its name with this ending.
constexpr const char* kScalesEnding = ".scales";

// A matrix in blocks is stored as U8, under its name with this and the format's name after it.
constexpr const char* kBlocksEnding = ".blocks.";

// The tensors point into `bytes`. With `gives_packed`, those of int32 and FP8 are among them.
StoredTensors parse_safetensors(std::string_view bytes, bool gives_packed = false);
std::map<std::string, std::string> parse_safetensors_metadata(std::string_view bytes);

}  // namespace tolka::formats
