#include "cuda/launcher.h"

#include "core/error.h"

namespace tolka::cuda {
namespace {

Toolchain find_toolchain(const Gpu& gpu, const Settings& settings) {
  CompilerSearch search = find_compiler({}, driver(), gpu.card().capability, settings);
  if (search.toolchain) return std::move(*search.toolchain);
  std::string faults;
  for (const Candidate& candidate : search.candidates)
    faults += fmt::format(" ({}: {})", candidate.path.string(), candidate.reason);
  fail("no usable NVRTC, CUDA's run-time compiler, was found{}; tolka doctor tells how to install one",
       faults);
}

}  // namespace

Launcher::Launcher(const Gpu& gpu, const Settings& settings)
    : gpu_(gpu), toolchain_(find_toolchain(gpu, settings)) {}

Function Launcher::function_of(const Kernel& kernel) {
  const std::string signature = kernel.signature();
  if (const auto found = functions_.find(signature); found != functions_.end()) return found->second;

  Module module = nullptr;
  check(driver().module_load(&module, toolchain_.image_of(kernel).c_str()), "load a kernel");
  modules_.push_back(gpu_.own(module, driver().module_unload));
  Function function = nullptr;
  check(driver().module_function(&function, module, kernel.name), "find a kernel");
  if (kernel.shared_bytes > kUsualSharedBytes) {
    check(driver().function_set(function, kFunctionSharedBytes, kernel.shared_bytes),
          "give a kernel its shared memory");
  }
  return functions_[signature] = function;
}

void Launcher::launch_untyped(const Kernel& kernel, const Grid& grid, const void* arguments) {
  if (grid.blocks == 0 || grid.layers == 0) return;
  Function function = function_of(kernel);
  const auto blocks = static_cast<unsigned>(grid.blocks);
  const auto layers = static_cast<unsigned>(grid.layers);
  const auto threads = static_cast<unsigned>(grid.threads);
  const auto shared = static_cast<unsigned>(kernel.shared_bytes);
  Status status = 0;
  if (toolchain_.target().early_launch) {
    LaunchAttribute early_start{kLaunchProgrammaticSerialization, {1}};
    const LaunchConfig config{{blocks, layers, 1}, {threads, 1, 1}, shared, gpu_.stream(), &early_start, 1};
    status = driver().launch_with_attributes(&config, function, &arguments, nullptr);
  } else {
    status = driver().launch(function, blocks, layers, 1, threads, 1, 1, shared, gpu_.stream(), &arguments,
                             nullptr);
  }
  if (status != 0) check(status, ("launch " + kernel.signature()).c_str());
}

}  // namespace tolka::cuda
