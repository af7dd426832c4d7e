#pragma once

#include <unistd.h>

#include <random>

#include "core/error.h"
#include "core/files.h"

namespace tolka {

// A new folder whose name starts with `stem`. Unless it was renamed, it goes with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Path& stem)
      : path_(fmt::format("{}.{}-{:x}.tmp", stem.string(), getpid(), std::random_device()())) {
    std::error_code error;
    if (!std::filesystem::create_directory(path_, error))
      fail("cannot create {}: {}", stem.string(), error.message());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace tolka
