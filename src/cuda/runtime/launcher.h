#pragma once

#include <map>
#include <unordered_map>

#include "cuda/kernels/arguments.h"
#include "cuda/runtime/compiler_search.h"
#include "cuda/runtime/gpu.h"

namespace tolka::cuda {

struct Grid {
  Index blocks;
  Index threads;
  Index layers = 1;  // The grid's second dimension.
};

// Launches kernels on a GPU's stream. Each is compiled on first use, and kept on disk.
class Launcher {
 public:
  // Throws if no NVRTC serves the GPU.
  Launcher(const Gpu& gpu, const Settings& settings);

  Tier tier() const { return toolchain_.target().tier; }
  int release() const { return toolchain_.release(); }  // Of NVRTC.
  bool has_float8() const { return toolchain_.target().has_float8(release()); }

  template <typename Arguments>
  void launch(const Kernel& kernel, const Grid& grid, const Arguments& arguments) {
    launch_untyped(kernel, grid, &arguments);
  }

  // Runs `body` with no launches, and compiles the kernels that it asked for, on several threads.
  void rehearse(const std::function<void()>& body);
  bool is_rehearsing() const { return wanted_.has_value(); }

 private:
  Function load(const Kernel& kernel, const std::string& image);
  Function function_of(const Kernel& kernel);
  void launch_untyped(const Kernel& kernel, const Grid& grid, const void* arguments);

  const Gpu& gpu_;
  Toolchain toolchain_;
  std::vector<Owned<Module>> modules_;
  std::unordered_map<std::string, Function> functions_;
  std::optional<std::map<std::string, Kernel>> wanted_;  // By signature.
};

inline Rows rows_of(const Tensor& tensor) {
  return {tensor.data, tensor.stride};
}

}  // namespace tolka::cuda
