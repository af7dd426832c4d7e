#include <algorithm>

#include "core/error.h"
#include "doctor/diagnosis.h"

namespace tolka::doctor {
namespace {

using cuda::major_of;

struct Package {
  const char* wheel;
  const char* jetpack;
};

constexpr Package kNvrtc{"nvidia-cuda-nvrtc", "cuda-nvrtc"};
constexpr Package kBlas{"nvidia-cublas", "libcublas"};

Problem lacking(const Package& package, const cuda::Platform& platform, const std::string& cause) {
  if (cuda::places_are_overridden())
    return {cause, "TOLKA_CUDA_PATH keeps the search from the usual places", "unset TOLKA_CUDA_PATH"};
  const int release = best_release_for(platform);
  const int major = major_of(release);
  if (cuda::is_tegra(platform.capability)) {
    return {cause, "Install JetPack's",
            fmt::format("sudo apt install {}-{}-{}", package.jetpack, major, cuda::minor_of(release))};
  }
  if (major < 11) {
    return {cause, "Install the toolkit of the driver's release",
            "conda install --channel conda-forge cudatoolkit=" + cuda::release_name(release)};
  }
  const std::string wheel = major < 13 ? fmt::format("{}-cu{}", package.wheel, major)
                                       : fmt::format("'{}=={}.*'", package.wheel, major);
  return {cause, "Install NVIDIA's wheel where Tolka looks for it, which needs no root",
          fmt::format("python3 -m pip install --no-deps --upgrade --target ~/.local/share/tolka/{}-{} {}",
                      package.wheel, major, wheel)};
}

std::string reasons_of(const std::vector<cuda::Candidate>& candidates) {
  if (candidates.empty()) return "none is installed";
  std::string reasons;
  for (const cuda::Candidate& candidate : candidates) {
    reasons +=
        fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", candidate.path.string(), candidate.reason);
  }
  return reasons;
}

cuda::Tier attainable_tier(const cuda::Platform& platform, const cuda::Settings& settings) {
  const int release = best_release_for(platform);
  try {
    return cuda::targets_for(platform, release, cuda::known_architectures(release), settings.highest_tier)[0]
        .tier;
  } catch (const Error&) {
    return cuda::Tier::kPortable;
  }
}

}  // namespace

int best_release_for(const cuda::Platform& platform) {
  const int major = major_of(platform.driver_release);
  if (major < 11 || cuda::is_tegra(platform.capability)) return platform.driver_release;
  if (major == 11) return cuda::release_of(11, 8);
  return major == 12 || platform.capability < 75 ? cuda::release_of(12, 9) : platform.driver_release;
}

void diagnose_libraries(const Report& report, const GpuReport& gpu, Problems& problems) {
  const cuda::Card& card = gpu.card;
  if (!gpu.failure.empty()) {
    if (card.capability > 0 && card.capability < cuda::kOldestArchitecture) {
      problems.push_back(
          {gpu.failure, "Use another GPU, or the CPU", "tolka translate --device cpu -m MODEL"});
    } else {
      problems.push_back({fmt::format("cuda:{} cannot be opened: {}", gpu.number, gpu.failure),
                          "See whether other programs hold the GPU or its memory", "nvidia-smi"});
    }
    return;
  }
  if (!report.driver.driver) return;
  const cuda::Platform platform{report.driver.driver->version, card.capability};
  if (!gpu.target) {
    problems.push_back(lacking(kNvrtc, platform,
                               fmt::format("the {} cannot be used without an NVRTC that suits it ({})",
                                           card.name, reasons_of(gpu.libraries.nvrtc))));
  } else if (const cuda::Tier tier = attainable_tier(platform, report.settings); tier > gpu.target->tier) {
    problems.push_back(
        lacking(kNvrtc, platform,
                fmt::format("with NVRTC {}, the {} runs the {} tier, and not the faster {} tier",
                            cuda::release_name(chosen_of(gpu.libraries.nvrtc)->release), card.name,
                            name_of(gpu.target->tier), name_of(tier))));
  }
  if (chosen_of(gpu.libraries.blas) == nullptr && report.settings.uses_blas &&
      major_of(platform.driver_release) >= 11) {
    problems.push_back(lacking(kBlas, platform,
                               fmt::format("the {} is slower without a cuBLASLt that suits it ({})",
                                           card.name, reasons_of(gpu.libraries.blas))));
  }
}

}  // namespace tolka::doctor
