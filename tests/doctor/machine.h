#pragma once

#include <deque>

#include "doctor/report.h"
#include "support/scratch.h"

namespace tolka::testing {

// A simulated machine: a folder that stands for its root, with stand-ins for NVIDIA's libraries and programs,
// and an environment of its own. Paths are relative to that root, and releases are numbered as in
// cuda/runtime/target.h.
class Machine : public ::testing::Test {
 protected:
  static constexpr const char* kSystem = "usr/lib/x86_64-linux-gnu";

  Machine();

  Path at(const Path& path) const { return host.root / path; }
  void write(const Path& path, const std::string& text) const;
  void set(const char* variable, const std::string& value);

  // `extra` holds more lines for the stand-in; see fake_cuda.cc.
  void add_driver(const Path& folder, int release, const std::vector<int>& gpus,
                  const std::string& extra = "") const;
  void add_nvrtc(const Path& folder, int release, const std::string& extra = "") const;
  void add_blas(const Path& folder, int release, const std::string& extra = "") const;
  // With its libdevice.
  void add_nvcc(const Path& root, int release, int newest_gcc) const;
  // usr/local/cuda-X.Y, with all three.
  void add_toolkit(int release, int newest_gcc = 99) const;
  void add_gcc(const std::string& version) const;
  void add_gpu_hardware() const;

  // Examines the machine. The root is cut from all that the functions below return.
  void examine();
  // "NVRTC 11.2, sm_86, ampere, cuBLASLt 11.2", or "none".
  std::string choice(int gpu = 0) const;
  // For EXPECT_TRUE: whether the doctor's text has these words.
  ::testing::AssertionResult says(const std::string& words) const;
  // Of the problems that do, or do not, concern Tolka.
  std::vector<std::string> commands(bool affects_tolka = true) const;

  cuda::Host host;
  doctor::Report report;

 private:
  void add_library(const Path& path, const std::string& settings) const;
  void add_script(const Path& path, const std::string& text) const;
  std::string without_root(std::string text) const;

  ScratchFolder folder_;
  std::deque<ScopedVariable> variables_;
};

using Commands = std::vector<std::string>;

}  // namespace tolka::testing
