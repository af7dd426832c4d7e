#pragma once

#include <string>

#include "cuda/manifest.h"
#include "cuda/runtime/library.h"
#include "cuda/runtime/target.h"

namespace tolka::cuda {

// One NVRTC library. It needs neither a driver nor a GPU.
class Compiler {
 public:
  // The names under which releases from 10.0 to a few beyond today's are installed, newest first.
  static std::vector<std::string> file_names();

  // Throws with the reason.
  explicit Compiler(const Path& path);

  int release() const { return release_; }
  std::vector<int> architectures() const;
  // Loads the library that NVRTC needs beside it. Of the releases up to 11.0, only one can be prepared at a
  // time, as they all ask for it by the same name. Returns what changes whenever either file does.
  std::string prepare();
  void unprepare();

  // The release and the target: all that decides the output beside the source.
  std::string identity(const Target& target) const;
  // A cubin or PTX, as the target says.
  std::string compile(const Kernel& kernel, const Target& target) const;

 private:
  using Program = struct ProgramTag*;

  std::string output(Program program, const std::string& kind) const;

  Path path_;
  Library library_;
  std::optional<Library> builtins_;
  int release_ = 0;
  int (*create_)(Program*, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*compile_)(Program, int, const char* const*) = nullptr;
  int (*destroy_)(Program*) = nullptr;
};

}  // namespace tolka::cuda
