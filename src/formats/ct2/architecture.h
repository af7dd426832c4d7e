#pragma once

#include "formats/ct2/variables.h"
#include "model/config.h"

namespace tolka::formats::ct2 {

// What the variables' names, shapes and attributes imply. `epsilon` is config.json's, if it has one. Errors
// do not name the file.
model::Config read_config(Variables& variables, std::optional<float> epsilon);

// The name of a stack's table of tokens.
std::string embeddings_name(const Variables& variables, const std::string& stack);

}  // namespace tolka::formats::ct2
