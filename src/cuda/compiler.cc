#include "cuda/compiler.h"

#include <memory>

#include "core/error.h"
#include "cuda/sources.h"

namespace tolka::cuda {

Compiler Compiler::find(int driver_version, int capability) {
  std::string faults;
  for (const std::string& path :
       library_candidates({"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"})) {
    const std::optional<Library> library = Library::open(path);
    if (!library) continue;
    try {
      return {*library, driver_version, capability};
    } catch (const Error& error) {
      faults += fmt::format(" ({}: {})", path, error.what());
    }
  }
  fail(
      "no usable NVRTC was found{}; install the CUDA runtime compiler, release 11.2 to {}.x, and if need be "
      "name "
      "its folder in TOLKA_CUDA_PATH",
      faults, driver_version / 1000);
}

Compiler::Compiler(const Library& library, int driver_version, int capability) {
  int (*get_version)(int*, int*) = nullptr;
  int (*count_architectures)(int*) = nullptr;
  int (*list_architectures)(int*) = nullptr;
  library.get("nvrtcVersion", get_version);
  library.get("nvrtcGetNumSupportedArchs", count_architectures);
  library.get("nvrtcGetSupportedArchs", list_architectures);
  int count = 0;
  require(get_version(&major_, &minor_) == 0 && count_architectures(&count) == 0, "it does not answer");
  require(major_ <= driver_version / 1000, "it is newer than the driver");
  std::vector<int> architectures(count);
  list_architectures(architectures.data());
  for (const int known : architectures) {
    if (known <= capability && known > architecture_) architecture_ = known;
  }
  require(architecture_ > 0, "it no longer supports sm_{}", capability);
  makes_cubin_ = architecture_ == capability;
  require(makes_cubin_ || 1000 * major_ + 10 * minor_ <= driver_version,
          "it does not know sm_{}, and its PTX is newer than the driver", capability);

  library.get("nvrtcCreateProgram", create_);
  library.get("nvrtcCompileProgram", compile_);
  library.get("nvrtcDestroyProgram", destroy_);
  library.get("nvrtcGetProgramLogSize", log_.size);
  library.get("nvrtcGetProgramLog", log_.get);
  library.get(makes_cubin_ ? "nvrtcGetCUBINSize" : "nvrtcGetPTXSize", image_.size);
  library.get(makes_cubin_ ? "nvrtcGetCUBIN" : "nvrtcGetPTX", image_.get);
  // NVRTC opens its builtins by bare name, which finds nothing outside the loader's path unless they are
  // loaded.
  Library::open(library.folder() / fmt::format("libnvrtc-builtins.so.{}.{}", major_, minor_));
}

std::string Compiler::target() const {
  const bool has_wgmma = makes_cubin_ && architecture_ == 90 && major_ >= 12;  // NVRTC never lists 90a.
  return fmt::format("{}_{}{}", makes_cubin_ ? "sm" : "compute", architecture_, has_wgmma ? "a" : "");
}

std::string Compiler::identity() const {
  return fmt::format("NVRTC {}.{} for {}", major_, minor_, target());
}

std::string Compiler::Output::of(Program program) const {
  size_t bytes = 0;
  std::string text;
  if (size(program, &bytes) == 0) text.resize(bytes);
  require(!text.empty() && get(program, text.data()) == 0, "NVRTC gave no output");
  return text;
}

std::string Compiler::compile(const Kernel& kernel) const {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const SourceFile& file : embedded_sources()) {
    paths.push_back(file.path);
    texts.push_back(file.text);
  }
  std::string source;
  for (const auto& [name, value] : kernel.parameters) source += fmt::format("#define {} {}\n", name, value);
  source += fmt::format("#include \"cuda/kernels/{}.cu\"\n", kernel.name);

  Program program = nullptr;
  const int created = create_(&program, source.c_str(), kernel.name, static_cast<int>(paths.size()),
                              texts.data(), paths.data());
  require(created == 0, "{} does not start (error {})", identity(), created);
  const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroy_);
  const std::string architecture = "--gpu-architecture=" + target();
  const char* const options[] = {architecture.c_str(), "--std=c++14", "--device-as-default-execution-space"};
  if (const int status = compile_(program, std::size(options), options); status != 0) {
    fail("{} cannot compile {} (error {}): {}", identity(), kernel.signature(), status,
         log_.of(program).c_str());
  }
  return image_.of(program);
}

}  // namespace tolka::cuda
