#include <algorithm>

#include "core/error.h"
#include "doctor/diagnosis.h"

namespace tolka::doctor {
namespace {

using cuda::release_name;

std::string title_of(const Nvcc& nvcc) {
  return nvcc.release > 0 ? fmt::format("nvcc {} ({})", release_name(nvcc.release), nvcc.path.string())
                          : nvcc.path.string();
}

std::string toolkit_command(int release) {
  return release >= cuda::release_of(12, 0)
             ? "conda install --channel conda-forge cuda-toolkit=" + release_name(release)
             : fmt::format("sudo apt install --reinstall cuda-toolkit-{}-{}", cuda::major_of(release),
                           cuda::minor_of(release));
}

std::string switch_command(const Nvcc& nvcc) {
  return fmt::format("export CUDA_HOME={} PATH={}:\"$PATH\"",
                     shell_word(nvcc.path.parent_path().parent_path()), shell_word(nvcc.path.parent_path()));
}

// The newest one with nothing against it but, perhaps, the host's compiler.
const Nvcc* best_of(const Report& report) {
  const Nvcc* best = nullptr;
  for (const Nvcc& nvcc : report.nvccs) {
    const Suitability suits = suitability_of(nvcc, report);
    if (suits.driver.value_or(true) && suits.gpus.value_or(true) && !nvcc.libdevice.empty() &&
        nvcc.release > (best != nullptr ? best->release : 0)) {
      best = &nvcc;
    }
  }
  return best;
}

Problem needs_other_toolkit(const Report& report, const cuda::Platform& platform, const std::string& cause) {
  if (const Nvcc* best = best_of(report))
    return {cause, "Build with nvcc " + release_name(best->release), switch_command(*best)};
  return {cause, "Install a toolkit that suits both",
          toolkit_command(std::min(best_release_for(platform), platform.driver_release))};
}

void diagnose_installation(const Report& report, const Nvcc& nvcc, Problems& problems) {
  const std::string title = title_of(nvcc);
  const std::string reinstall = nvcc.release == 0 || nvcc.path.parent_path().parent_path().filename() == "usr"
                                    ? "sudo apt install --reinstall nvidia-cuda-toolkit"
                                    : toolkit_command(nvcc.release);
  if (nvcc.libdevice.empty()) {
    problems.push_back({title + " has no libdevice, without which it, XLA and Numba cannot compile",
                        "Install the toolkit again", reinstall});
  }
  if (nvcc.refuses_host_compiler) {
    const std::string compiler = nvcc.newest_gcc > 0 ? fmt::format("g++-{}", nvcc.newest_gcc) : "g++";
    problems.push_back(
        {fmt::format("{} refuses the host compiler{}{}", title,
                     report.host_compiler.empty() ? "" : ", " + report.host_compiler,
                     nvcc.newest_gcc > 0 ? fmt::format("; it takes GCC {} at most", nvcc.newest_gcc) : ""),
         "Give it one that it accepts",
         fmt::format("sudo apt install {0} && export CUDAHOSTCXX={0} NVCC_PREPEND_FLAGS='-ccbin {0}'",
                     compiler)});
  } else if (!nvcc.failure.empty() && report.host_compiler.empty()) {
    problems.push_back({title + " has no host compiler", "Install one", "sudo apt install g++"});
  } else if (!nvcc.failure.empty() && !nvcc.libdevice.empty()) {
    problems.push_back({fmt::format("{} cannot compile a small kernel: {}", title, nvcc.failure),
                        "Install the toolkit again", reinstall});
  }
}

void diagnose_fit(const Report& report, const Nvcc& nvcc, const cuda::Platform& platform,
                  Problems& problems) {
  const std::string title = title_of(nvcc);
  const std::string driver = release_name(platform.driver_release);
  std::vector<cuda::Target> targets;
  try {
    targets = cuda::targets_for(platform, nvcc.release, cuda::known_architectures(nvcc.release),
                                cuda::Tier::kHopper);
  } catch (const Error& error) {
    problems.push_back(needs_other_toolkit(
        report, platform, fmt::format("what {} builds will not run: {}", title, error.what())));
    return;
  }
  if (targets[0].architecture != platform.capability) {
    problems.push_back(needs_other_toolkit(report, platform,
                                           fmt::format("{} does not know sm_{}, and can build only for sm_{}",
                                                       title, platform.capability, targets[0].architecture)));
  } else if (nvcc.release > platform.driver_release) {
    problems.push_back(
        {fmt::format("the PTX of {} is newer than the driver, which is for CUDA {} and refuses it "
                     "with error 222",
                     title, driver),
         fmt::format("Build machine code for the GPU, as with -arch=sm_{}", platform.capability),
         fmt::format("export CUDAARCHS={}-real", platform.capability)});
  }
}

}  // namespace

Suitability suitability_of(const Nvcc& nvcc, const Report& report) {
  if (nvcc.release == 0 || !report.driver.driver) return {};
  const std::vector<int> known = cuda::known_architectures(nvcc.release);
  const auto is_known = [&](const GpuReport& gpu) {
    return std::find(known.begin(), known.end(), gpu.card.capability) != known.end();
  };
  return {nvcc.release <= report.driver.driver->version,
          std::all_of(report.gpus.begin(), report.gpus.end(), is_known)};
}

void diagnose_nvccs(const Report& report, Problems& problems) {
  const size_t first = problems.size();
  const Nvcc* best = best_of(report);
  for (const Nvcc& nvcc : report.nvccs) {
    if (nvcc.first_on_path && best != nullptr && best->release > nvcc.release) {
      problems.push_back({fmt::format("{} comes first on PATH and hides {}; builds may mix the two toolkits",
                                      title_of(nvcc), title_of(*best)),
                          "Put the newer one first", switch_command(*best)});
    }
    diagnose_installation(report, nvcc, problems);
    if (nvcc.release == 0 || !report.driver.driver) continue;
    for (const GpuReport& gpu : report.gpus) {
      if (gpu.card.capability >= cuda::kOldestArchitecture)
        diagnose_fit(report, nvcc, {report.driver.driver->version, gpu.card.capability}, problems);
    }
  }
  for (size_t i = first; i < problems.size(); ++i) problems[i].affects_tolka = false;
}

}  // namespace tolka::doctor
