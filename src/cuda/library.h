#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.h"

namespace tolka::cuda {

// A shared library that is opened at run time. It stays open, as NVIDIA's do not bear being closed.
class Library {
 public:
  // On failure, `reason` gets the loader's words.
  static std::optional<Library> open(const std::string& path, std::string* reason = nullptr);

  // Leaves `function` null if there is no such symbol.
  template <typename Function>
  bool find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(name));
    return function != nullptr;
  }
  template <typename Function>
  void get(const char* name, Function*& function) const {
    if (!find(name, function)) fail_missing(name);
  }

  // Where the loader found it.
  Path folder() const;

 private:
  Library(void* handle, std::string path) : handle_(handle), path_(std::move(path)) {}
  void* address_of(const char* name) const;
  [[noreturn]] void fail_missing(const char* name) const;

  void* handle_;
  std::string path_;
};

// The paths to try for one of the toolkit's libraries. `names` are file names, best first. $TOLKA_CUDA_PATH,
// a list of folders, replaces the usual places.
std::vector<std::string> library_candidates(const std::vector<std::string>& names);

}  // namespace tolka::cuda
