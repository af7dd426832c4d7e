#include "cuda/library.h"

#include <dlfcn.h>
#include <link.h>

#include <sstream>

#include "core/error.h"

namespace tolka::cuda {

std::optional<Library> Library::open(const std::string& path, std::string* reason) {
  if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return Library(handle, path);
  const char* message = dlerror();
  if (reason != nullptr) *reason = message != nullptr ? message : path;
  return std::nullopt;
}

void* Library::address_of(const char* name) const {
  return dlsym(handle_, name);
}

void Library::fail_missing(const char* name) const {
  fail("{} lacks the function {}; it is too old", path_, name);
}

Path Library::folder() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? Path(map->l_name).parent_path()
                                                                         : Path();
}

std::vector<std::string> library_candidates(const std::vector<std::string>& names) {
  std::vector<Path> folders;
  std::istringstream chosen(environment("TOLKA_CUDA_PATH"));
  for (std::string folder; std::getline(chosen, folder, ':');) folders.emplace_back(folder);
  if (folders.empty()) {
    folders.emplace_back();  // The loader's own search.
    for (const auto& [variable, below] : {std::pair("CUDA_HOME", "lib64"), std::pair("CUDA_PATH", "lib64"),
                                          std::pair("CONDA_PREFIX", "lib")}) {
      if (const std::string root = environment(variable); !root.empty())
        folders.push_back(Path(root) / below);
    }
    folders.emplace_back("/usr/local/cuda/lib64");
  }
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    for (const Path& folder : folders) paths.push_back(folder / name);
  }
  return paths;
}

}  // namespace tolka::cuda
