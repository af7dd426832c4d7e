#pragma once

#include <optional>

#include "cuda/runtime/library.h"
#include "cuda/runtime/places.h"
#include "cuda/runtime/target.h"

namespace tolka::cuda {

// Newest first.
std::vector<std::string> blas_file_names();

struct BlasSearch {
  std::vector<Candidate> candidates;
  std::optional<Library> library;
};

// With the GPU's context current, takes the first cuBLASLt that suits the platform and starts. Newer major
// releases come first, unless $TOLKA_CUDA_PATH gives the order. The rest are not opened, as they are large.
BlasSearch find_blas(const Host& host, const Platform& platform, const Settings& settings);

}  // namespace tolka::cuda
