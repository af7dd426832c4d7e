#pragma once

#include "cuda/training_manifest.h"

namespace tolka::cuda {

inline std::vector<Kernel> all_kernels(Tier tier) {
  std::vector<Kernel> all = training_manifest(tier);
  for (Kernel& kernel : manifest(tier)) all.push_back(std::move(kernel));
  return all;
}

inline bool is_cubin_of(const std::string& image, const Kernel& kernel) {
  return image.rfind("\177ELF", 0) == 0 && image.find(kernel.name) != std::string::npos;
}

}  // namespace tolka::cuda
