#pragma once

#include "core/files.h"
#include "hub/progress.h"

namespace tolka::distill {

// Of the contents alone.
std::string fingerprint_of_file(const Path& file);

// What a model is for.
enum class Role { kTranslator, kTeacher, kMetric, kMetricWithoutReference };

// Of all that a model's results depend on, whatever else lies in its folder. It may download the model, and
// refuses one that cannot have the role.
std::string fingerprint_of_model(const std::string& name, Role role, const hub::Progress& progress = {});

// It downloads no weights. False for a model that cannot be read.
bool is_language_model(const std::string& name);

}  // namespace tolka::distill
