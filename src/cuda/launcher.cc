#include "cuda/launcher.h"

#include "core/error.h"
#include "cuda/sources.h"

namespace tolka::cuda {

Launcher::Launcher(const Gpu& gpu)
    : gpu_(gpu),
      compiler_(Compiler::find(driver().version, gpu.capability())),
      cache_("kernels", Index{256} << 20),
      // Graphs can hold such launches from CUDA 12.3 on.
      overlaps_kernels_(compiler_.architecture() >= 90 && driver().version >= 12030) {
  for (const SourceFile& file : embedded_sources())
    sources_version_ += fmt::format("{:x} ", checksum(file.text));
  function_of(kernels::begin_step());
}

Function Launcher::function_of(const Kernel& kernel) {
  const std::string signature = kernel.signature();
  if (const auto found = functions_.find(signature); found != functions_.end()) return found->second;

  const std::string name = fmt::format("{}, {}", compiler_.identity(), signature);
  std::string image;
  if (const auto entry = cache_.find(name, sources_version_)) {
    image = entry->bytes;
  } else {
    image = compiler_.compile(kernel);
    cache_.store(name, sources_version_, image);
  }
  Module module = nullptr;
  check(driver().module_load(&module, image.c_str()), "load a kernel");
  modules_.push_back(gpu_.own(module, driver().module_unload));
  Function function = nullptr;
  check(driver().module_function(&function, module, kernel.name), "find a kernel");
  return functions_[signature] = function;
}

void Launcher::launch_untyped(const Kernel& kernel, const Grid& grid, void* arguments) {
  if (grid.blocks == 0 || grid.layers == 0) return;
  Function function = function_of(kernel);
  const auto blocks = static_cast<unsigned>(grid.blocks);
  const auto layers = static_cast<unsigned>(grid.layers);
  const auto threads = static_cast<unsigned>(grid.threads);
  Status status = 0;
  if (overlaps_kernels_) {
    LaunchAttribute early_start{kLaunchProgrammaticSerialization, {1}};  // See await_inputs() in the prelude.
    const LaunchConfig config{{blocks, layers, 1}, {threads, 1, 1}, 0, gpu_.stream(), &early_start, 1};
    status = driver().launch_with_attributes(&config, function, &arguments, nullptr);
  } else {
    status =
        driver().launch(function, blocks, layers, 1, threads, 1, 1, 0, gpu_.stream(), &arguments, nullptr);
  }
  if (status != 0) check(status, ("launch " + kernel.signature()).c_str());
}

}  // namespace tolka::cuda
