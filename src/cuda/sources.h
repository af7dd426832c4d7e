#pragma once

#include <vector>

#include "core/source_file.h"

namespace tolka::cuda {

// The kernels and their headers, which the build puts into the program.
const std::vector<SourceFile>& embedded_sources();

}  // namespace tolka::cuda
