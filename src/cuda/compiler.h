#pragma once

#include <string>

#include "cuda/library.h"
#include "cuda/manifest.h"

namespace tolka::cuda {

// NVRTC, release 11.2 or later, set up for one GPU architecture. It needs neither a driver nor a GPU.
class Compiler {
 public:
  // Takes the newest NVRTC that a driver of `driver_version` (12040 for 12.4) can serve and that knows an
  // architecture for a GPU of `capability` (90 for sm_90). Throws, with each candidate's fault, if none does.
  static Compiler find(int driver_version, int capability);

  int architecture() const { return architecture_; }
  // The release and the target: all that decides the output beside the source.
  std::string identity() const;
  // A cubin, or PTX if this NVRTC is older than the GPU.
  std::string compile(const Kernel& kernel) const;

 private:
  using Program = struct ProgramTag*;
  struct Output {
    int (*size)(Program, size_t*);
    int (*get)(Program, char*);

    std::string of(Program program) const;
  };

  Compiler(const Library& library, int driver_version, int capability);
  std::string target() const;

  int major_ = 0;
  int minor_ = 0;
  int architecture_ = 0;
  bool makes_cubin_ = false;
  int (*create_)(Program*, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*compile_)(Program, int, const char* const*) = nullptr;
  int (*destroy_)(Program*) = nullptr;
  Output log_{};
  Output image_{};
};

}  // namespace tolka::cuda
