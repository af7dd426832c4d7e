#include "cuda/runtime/library.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "core/error.h"

namespace tolka::cuda {

Library Library::open(const Path& path) {
  if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return Library(handle);
  const char* message = dlerror();
  std::string words = message != nullptr ? message : "";
  if (const std::string prefix = path.string() + ": "; words.rfind(prefix, 0) == 0)
    words.erase(0, prefix.size());
  std::error_code error;
  require(std::filesystem::file_size(path, error) != 0, "it is an empty placeholder");
  fail("it does not load ({})", words);
}

std::optional<Library> Library::search(const std::string& name) {
  if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return Library(handle);
  return std::nullopt;
}

Library Library::open_as(const Path& path, const std::string& name) {
  std::string bytes = read_file(path, Index{64} << 20);
  // The table of names that the loader reads comes first in the file.
  if (const size_t found = bytes.find(name + "."); found != std::string::npos)
    bytes[found + name.size()] = '\0';
  Descriptor copy(memfd_create(name.c_str(), MFD_CLOEXEC));
  require(copy.get() >= 0, "cannot copy {}: {}", path.string(), system_message(errno));
  write_all(copy.get(), bytes, name);
  // It stays open: the loader would take a later file with the same number for this one.
  return open(fmt::format("/proc/self/fd/{}", copy.release()));
}

void* Library::address_of(const char* name) const {
  return dlsym(handle_, name);
}

void Library::fail_missing(const char* name) {
  fail("it is too old, and lacks the function {}", name);
}

Path Library::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? Path(map->l_name) : Path();
}

void Library::close() const {
  dlclose(handle_);
}

}  // namespace tolka::cuda
