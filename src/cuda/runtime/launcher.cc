#include "cuda/runtime/launcher.h"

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
  const auto found = functions_.find(kernel.signature());
  return found != functions_.end() ? found->second : load(kernel, toolchain_.image_of(kernel));
}

Function Launcher::load(const Kernel& kernel, const std::string& image) {
  Module module = nullptr;
  check(driver().module_load(&module, image.c_str()), "load a kernel");
  modules_.push_back(gpu_.own(module, driver().module_unload));
  Function function = nullptr;
  check(driver().module_function(&function, module, kernel.name), "find a kernel");
  if (kernel.shared_bytes > kUsualSharedBytes) {
    check(driver().function_set(function, kFunctionSharedBytes, kernel.shared_bytes),
          "give a kernel its shared memory");
  }
  return functions_[kernel.signature()] = function;
}

void Launcher::rehearse(const std::function<void()>& body) {
  wanted_.emplace();
  try {
    body();
  } catch (...) {
    wanted_.reset();
    throw;
  }
  std::vector<Kernel> kernels;
  for (const auto& [signature, kernel] : *wanted_) {
    if (functions_.count(signature) == 0) kernels.push_back(kernel);
  }
  wanted_.reset();
  if (kernels.empty()) return;
  const std::vector<std::string> images = toolchain_.images_of(kernels);
  for (size_t i = 0; i < kernels.size(); ++i) load(kernels[i], images[i]);
}

void Launcher::launch_untyped(const Kernel& kernel, const Grid& grid, const void* arguments) {
  if (grid.blocks == 0 || grid.layers == 0) return;
  if (wanted_) {
    wanted_->emplace(kernel.signature(), kernel);
    return;
  }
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
