// All that the doctor finds out about a machine, and the steps that lead from there to what it prints.
#pragma once

#include <functional>
#include <optional>

#include "cpu/processor.h"
#include "cuda/runtime/card.h"
#include "cuda/runtime/driver_search.h"
#include "cuda/runtime/target.h"
#include "doctor/nvcc.h"
#include "doctor/self_test.h"
#include "doctor/system.h"

namespace tolka::doctor {

struct Libraries {
  std::vector<cuda::Candidate> nvrtc;
  std::vector<cuda::Candidate> blas;
};

struct GpuReport {
  int number = 0;
  cuda::Card card;
  std::string failure;  // Why it cannot even be opened.
  Libraries libraries;
  std::optional<cuda::Target> target;  // Absent if it cannot be used.
};

struct BadVariable {
  std::string names;  // With spaces between.
  std::string message;
};

struct Report {
  std::string version;
  System system;
  std::vector<std::pair<std::string, std::string>> variables;  // Those that steer the search and are set.
  std::vector<BadVariable> bad_variables;
  cuda::Settings settings;
  std::optional<cpu::Processor> processor;
  cuda::DriverSearch driver;
  std::vector<GpuReport> gpus;
  Libraries idle_libraries;  // What there is, if no GPU is.
  Path kernel_cache;         // Empty if none can be written.
  std::string host_compiler;
  std::vector<Nvcc> nvccs;
  std::vector<SelfTest> self_tests;

  // The devices whose self-tests all passed, as --device names them.
  std::vector<std::string> working_devices() const;
};

// The first is what --precision auto usually stands for.
constexpr DType kCpuTypes[] = {DType::kInt8, DType::kFloat32};
// Likewise, for a GPU that has a target.
std::vector<DType> types_of(const GpuReport& gpu);

// All but the self-tests.
Report examine(const cuda::Host& host);
// On this process's own devices, in every precision. `announce` is told before each.
void add_self_tests(Report& report, const std::function<void(const std::string&)>& announce);

struct Problem {
  std::string cause;
  std::string remedy;
  std::string command;
  bool affects_tolka = true;  // Otherwise only the building of other CUDA software.
};

std::vector<Problem> diagnose(const Report& report);

// Either is absent without a driver to compare with.
struct Suitability {
  std::optional<bool> driver;  // It is no newer.
  std::optional<bool> gpus;    // It knows them all.
};

Suitability suitability_of(const Nvcc& nvcc, const Report& report);

// Null if none of them was.
const cuda::Candidate* chosen_of(const std::vector<cuda::Candidate>& candidates);

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace tolka::doctor
