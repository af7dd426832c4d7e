#pragma once

#include "core/disk_cache.h"
#include "cuda/runtime/compiler.h"
#include "cuda/runtime/driver.h"
#include "cuda/runtime/places.h"

namespace tolka::cuda {

// Where compiled kernels are kept.
DiskCache kernel_cache();

// An NVRTC that has been seen to serve a GPU, with the cache of what it compiles.
class Toolchain {
 public:
  // Compiles a kernel and has the driver load it. Throws with the reason if either fails.
  Toolchain(Compiler& compiler, const Target& target, const Driver& driver);

  const Target& target() const { return target_; }
  int release() const { return compiler_.release(); }
  std::string image_of(const Kernel& kernel) const { return image_of(kernel, ""); }
  std::vector<std::string> images_of(const std::vector<Kernel>& kernels) const;

 private:
  std::string image_of(const Kernel& kernel, const std::string& files) const;

  Compiler compiler_;
  Target target_;
  DiskCache cache_ = kernel_cache();
  std::string sources_version_;
};

struct CompilerSearch {
  std::vector<Candidate> candidates;
  std::optional<Toolchain> toolchain;
};

// Tries each NVRTC and target, with the GPU's context current. The higher tier comes first, then the closer
// fit, then a release that is no newer than the driver, then the newer release; but the order of
// $TOLKA_CUDA_PATH goes before all these.
CompilerSearch find_compiler(const Host& host, const Driver& driver, int capability,
                             const Settings& settings);

}  // namespace tolka::cuda
