#pragma once

#include <optional>
#include <string>

#include "core/files.h"

namespace tolka::cuda {

// A shared library that is opened at run time. Once used, NVIDIA's do not bear being closed.
class Library {
 public:
  // Throws with the reason, which does not repeat the path.
  static Library open(const Path& path);
  // Wherever the loader finds `name`.
  static std::optional<Library> search(const std::string& name);
  // Opens a copy in memory that calls itself `name`, so that whoever asks the loader for that name gets it.
  // The library's own name must be `name` with a version after it.
  static Library open_as(const Path& path, const std::string& name);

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

  Path path() const;
  // Frees its name for another file.
  void close() const;

 private:
  explicit Library(void* handle) : handle_(handle) {}
  void* address_of(const char* name) const;
  [[noreturn]] static void fail_missing(const char* name);

  void* handle_;
};

}  // namespace tolka::cuda
