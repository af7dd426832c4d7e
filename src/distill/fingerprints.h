#pragma once

#include "core/files.h"
#include "hub/progress.h"

namespace tolka::distill {

// Of the contents alone.
std::string fingerprint_of_file(const Path& file);
// Of all that a translator's results depend on, whatever else lies in its folder. It may download the model.
std::string fingerprint_of_model(const std::string& name, const hub::Progress& progress = {});

}  // namespace tolka::distill
