// Language models in llama.cpp's GGUF files.
#pragma once

#include "formats/gguf/container.h"
#include "formats/stored_model.h"

namespace tolka::formats::gguf {

bool is_file(const Path& file);
bool is_folder(const Path& folder);
// `file` may be any part of a split model.
StoredModel read_file(const Path& file);
// It must hold one model.
StoredModel read_folder(const Path& folder);

// `file` is for messages.
StoredModel model_of(const Path& file, Container container);

// Those of these files that start a language model: no later parts, and no projectors for images.
std::vector<std::string> model_files(const std::vector<std::string>& names);
// Whether a file's name ends with a tag such as "Q4_K_M", in any case.
bool has_tag(const std::string& name, const std::string& tag);

}  // namespace tolka::formats::gguf
