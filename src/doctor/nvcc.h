// Tolka uses no nvcc. These are looked at for those who also build other CUDA software.
#pragma once

#include <string>
#include <vector>

#include "cuda/runtime/places.h"

namespace tolka::doctor {

struct Nvcc {
  Path path;
  int release = 0;  // 0 if it does not tell.
  bool first_on_path = false;
  Path libdevice;       // Empty if it is missing.
  std::string failure;  // Of compiling a small kernel; empty if that works.
  bool refuses_host_compiler = false;
  int newest_gcc = 0;  // That it accepts, if it says.
};

// Runs each one.
std::vector<Nvcc> find_nvccs(const cuda::Host& host);

// The one that nvcc calls unless told otherwise, such as "GCC 12.2.0"; empty if there is none.
std::string host_compiler();

}  // namespace tolka::doctor
