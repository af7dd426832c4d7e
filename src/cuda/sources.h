#pragma once

#include <vector>

namespace tolka::cuda {

struct SourceFile {
  const char* path;  // As an #include names it.
  const char* text;
};

// The kernels and their headers, which the build puts into the program.
const std::vector<SourceFile>& embedded_sources();

}  // namespace tolka::cuda
