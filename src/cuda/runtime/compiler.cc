#include "cuda/runtime/compiler.h"

#include <memory>

#include "core/ascii.h"
#include "core/error.h"
#include "cuda/sources.h"

namespace tolka::cuda {

std::vector<std::string> Compiler::file_names() {
  std::vector<std::string> names;
  for (const char* version : {"16", "15", "14", "13", "12", "11.2", "11.1", "11.0", "10.2", "10.1", "10.0"})
    names.push_back(std::string("libnvrtc.so.") + version);
  return names;
}

Compiler::Compiler(const Path& path) : path_(path), library_(Library::open(path)) {
  int (*get_version)(int*, int*) = nullptr;
  library_.get("nvrtcVersion", get_version);
  library_.get("nvrtcCreateProgram", create_);
  library_.get("nvrtcCompileProgram", compile_);
  library_.get("nvrtcDestroyProgram", destroy_);
  int major = 0;
  int minor = 0;
  require(get_version(&major, &minor) == 0, "it does not tell its release");
  release_ = release_of(major, minor);
}

std::vector<int> Compiler::architectures() const {
  int (*count_architectures)(int*) = nullptr;
  int (*list_architectures)(int*) = nullptr;
  int count = 0;
  if (!library_.find("nvrtcGetNumSupportedArchs", count_architectures) ||
      !library_.find("nvrtcGetSupportedArchs", list_architectures) || count_architectures(&count) != 0) {
    return known_architectures(release_);
  }
  std::vector<int> architectures(count);
  list_architectures(architectures.data());
  return architectures;
}

// NVRTC opens its builtins by bare name when it compiles. Unless they are loaded already, that finds nothing
// outside the loader's path, or another toolkit's file.
std::string Compiler::prepare() {
  const std::string stem = "libnvrtc-builtins.so";
  const std::string name = stem + "." + release_name(release_);
  Path path = path_.parent_path() / name;
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    const std::optional<Library> elsewhere = Library::search(name);
    require(elsewhere.has_value(), "{} is missing beside it", name);
    path = elsewhere->path();
  }
  try {
    if (!builtins_)
      builtins_ = release_ > release_of(11, 0) ? Library::open(path) : Library::open_as(path, stem);
  } catch (const Error& error) {
    fail("it needs {}, but {}", name, error.what());
  }
  return MappedFile(path_).identity() + " " + MappedFile(path).identity();
}

void Compiler::unprepare() {
  if (builtins_) builtins_->close();
  builtins_.reset();
}

std::string Compiler::identity(const Target& target) const {
  return fmt::format("NVRTC {} for {} ({}{})", release_name(release_), target.name(), name_of(target.tier),
                     target.early_launch ? ", early launch" : "");
}

std::string Compiler::output(Program program, const std::string& kind) const {
  int (*get_size)(Program, size_t*) = nullptr;
  int (*get)(Program, char*) = nullptr;
  library_.get(("nvrtcGet" + kind + "Size").c_str(), get_size);
  library_.get(("nvrtcGet" + kind).c_str(), get);
  size_t bytes = 0;
  std::string text;
  if (get_size(program, &bytes) == 0) text.resize(bytes);
  require(!text.empty() && get(program, text.data()) == 0, "NVRTC gave no output");
  return text;
}

std::string Compiler::compile(const Kernel& kernel, const Target& target) const {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  const char* own_path = kernel.name;
  for (const SourceFile& file : embedded_sources()) {
    if (ends_with(file.path, fmt::format("/{}.cu", kernel.name))) own_path = file.path;
    paths.push_back(file.path);
    texts.push_back(file.text);
  }
  std::string source =
      fmt::format("#define TIER {}\n#define EARLY_LAUNCH {}\n", code(target.tier), code(target.early_launch));
  for (const auto& [name, value] : kernel.parameters) source += fmt::format("#define {} {}\n", name, value);
  source += fmt::format("#include \"{}\"\n", own_path);

  Program program = nullptr;
  const int created = create_(&program, source.c_str(), kernel.name, static_cast<int>(paths.size()),
                              texts.data(), paths.data());
  require(created == 0, "{} does not start (error {})", identity(target), created);
  const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroy_);
  const std::string architecture = "--gpu-architecture=" + target.name();
  std::vector<const char*> options{architecture.c_str(), "--std=c++14",
                                   "--device-as-default-execution-space"};
  if (release_ >= release_of(12, 9)) options.push_back("--no-cache");  // Ours is enough.
  if (const int status = compile_(program, static_cast<int>(options.size()), options.data()); status != 0) {
    fail("{} cannot compile {} (error {}): {}", identity(target), kernel.signature(), status,
         output(program, "ProgramLog").c_str());
  }
  return output(program, target.fit == Target::Fit::kPtx ? "PTX" : "CUBIN");
}

}  // namespace tolka::cuda
