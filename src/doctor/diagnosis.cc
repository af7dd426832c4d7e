#include "doctor/diagnosis.h"

#include <algorithm>

#include "core/error.h"

namespace tolka::doctor {
namespace {

void diagnose_self_tests(const Report& report, Problems& problems) {
  if (!report.bad_variables.empty()) return;  // Those are the cause.
  for (const SelfTest& test : report.self_tests) {
    if (test.failure.empty()) continue;
    const std::string cause =
        fmt::format("the self-test fails on {} in {}: {}", test.device(), name_of(test.type), test.failure);
    if (test.failure.find("not enough GPU memory") != std::string::npos) {
      problems.push_back({cause, "See which programs hold the GPU's memory", "nvidia-smi"});
    } else {
      problems.push_back({cause,
                          "Report it with the output of tolka doctor --json, and try the plainest kernels",
                          test.gpu ? "export TOLKA_CUDA_TIER=portable TOLKA_CUBLASLT=off"
                                   : "export TOLKA_CPU_ISA=portable"});
    }
  }
}

}  // namespace

std::vector<Problem> diagnose(const Report& report) {
  Problems problems;
  for (const BadVariable& bad : report.bad_variables)
    problems.push_back({bad.message, "Correct it, or remove it", "unset " + bad.names});
  // What is amiss with CUDA's software harms nothing where there is no card to use.
  const bool may_use_cuda = !report.system.lacks_gpu || !report.gpus.empty();
  if (may_use_cuda) diagnose_driver(report, problems);
  for (const GpuReport& gpu : report.gpus) diagnose_libraries(report, gpu, problems);
  if (!report.gpus.empty() && report.kernel_cache.empty()) {
    problems.push_back({"there is no folder in which to keep kernels, so every start compiles them again",
                        "Name one that you can write to", "export TOLKA_CACHE=\"$PWD/.tolka-cache\""});
  }
  diagnose_self_tests(report, problems);
  if (may_use_cuda) diagnose_nvccs(report, problems);

  // GPUs of one kind have the same problems.
  Problems distinct;
  for (const Problem& problem : problems) {
    if (std::none_of(distinct.begin(), distinct.end(),
                     [&](const Problem& seen) { return seen.cause == problem.cause; }))
      distinct.push_back(problem);
  }
  return distinct;
}

}  // namespace tolka::doctor
