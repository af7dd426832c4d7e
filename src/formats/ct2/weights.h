#pragma once

#include "formats/ct2/variables.h"
#include "model/parameters.h"

namespace tolka::formats::ct2 {

// The parameters of `config`, which was read from these variables. Errors do not name the file.
model::ParameterSource read_parameters(Variables& variables, const model::Config& config);

}  // namespace tolka::formats::ct2
