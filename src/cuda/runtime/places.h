// Where NVIDIA's libraries and toolkits may lie.
#pragma once

#include <string>
#include <vector>

#include "core/files.h"

namespace tolka::cuda {

// The file system that is searched, beside the folders that environment variables name.
struct Host {
  Path root = "/";  // Any other simulates a machine, and leaves out what this process has loaded.
#if defined(__aarch64__)
  std::string processor = "aarch64";
#else
  std::string processor = "x86_64";
#endif

  bool is_real() const {
    return root == "/";
  }
};

struct Place {
  Path folder;
  std::string origin;  // For people: "pip", "LD_LIBRARY_PATH" and so on.
};

// A library that was found, and what became of it.
struct Candidate {
  Path path;  // With links resolved.
  std::string origin;
  int place = 0;    // Its place's number in the order of the search.
  int release = 0;  // Of CUDA, if known.
  bool chosen = false;
  std::string reason = {};  // Why it was not.
};

// The absolute folders in a variable that separates them by colons.
std::vector<Path> folders_in(const char* variable);
// What exists of `pattern` below `base`, later names first. The pattern may hold the shell's wildcards.
std::vector<Path> expand(const Path& base, const Path& pattern);

// Folders that may hold a toolkit's bin/ and lib64/.
std::vector<Place> toolkit_roots(const Host& host);
std::vector<Place> driver_places(const Host& host);
// Of NVRTC, cuBLASLt and NCCL. $TOLKA_CUDA_PATH replaces the usual ones.
std::vector<Place> library_places(const Host& host);
bool places_are_overridden();

// Each file once, in the order of the places.
std::vector<Candidate> find_files(const std::vector<Place>& places, const std::vector<std::string>& names);

}  // namespace tolka::cuda
