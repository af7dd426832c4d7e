#pragma once

#include <string>

#include "cuda/runtime/places.h"

namespace tolka::doctor {

// What decides how a missing or broken driver is mended.
struct System {
  std::string name;
  std::string family;         // The distribution and those that it derives from, such as "ubuntu debian".
  std::string kernel_module;  // The release of NVIDIA's, if it is loaded.
  bool container = false;
  bool wsl = false;
  bool jetson = false;
  bool has_gpu = false;  // NVIDIA's hardware shows, whether or not it can be used.
  bool lacks_gpu =
      false;  // The machine's own PCI bus shows, with no such card. WSL and some sandboxes hide it.
  bool device_denied =
      false;  // The file through which the driver is reached is there, but not for this user.

  static System of(const cuda::Host& host);

  bool is(const char* distribution) const { return family.find(distribution) != std::string::npos; }
};

}  // namespace tolka::doctor
