#pragma once

#include <vector>

#include "core/source_file.h"

namespace tolka::serve {

// The page's files and the OpenAPI description.
const std::vector<SourceFile>& embedded_sources();

}  // namespace tolka::serve
