#pragma once

#include <unordered_map>

#include "core/disk_cache.h"
#include "cuda/compiler.h"
#include "cuda/gpu.h"
#include "cuda/kernels/arguments.h"

namespace tolka::cuda {

struct Grid {
  Index blocks;
  Index threads;
  Index layers = 1;  // The grid's second dimension.
};

// Launches kernels on a GPU's stream. Each is compiled on first use, and kept on disk.
class Launcher {
 public:
  // Loads a kernel as a trial, so that a set-up that cannot compile fails here.
  explicit Launcher(const Gpu& gpu);

  int architecture() const { return compiler_.architecture(); }

  template <typename Arguments>
  void launch(const Kernel& kernel, const Grid& grid, Arguments arguments) {
    launch_untyped(kernel, grid, &arguments);
  }

 private:
  Function function_of(const Kernel& kernel);
  void launch_untyped(const Kernel& kernel, const Grid& grid, void* arguments);

  const Gpu& gpu_;
  Compiler compiler_;
  DiskCache cache_;
  std::string sources_version_;
  bool overlaps_kernels_;
  std::vector<Owned<Module>> modules_;
  std::unordered_map<std::string, Function> functions_;
};

inline Rows rows_of(const Tensor& tensor) {
  return {tensor.data, tensor.stride};
}

}  // namespace tolka::cuda
