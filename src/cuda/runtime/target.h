// What kernels are compiled for, and the rules that say which CUDA release serves which GPU and driver.
//
// Releases are numbered as the driver numbers them, 12040 for 12.4, and architectures as 86 for sm_86.
#pragma once

#include <string>
#include <vector>

namespace tolka::cuda {

constexpr int kOldestRelease = 10010;
constexpr int kOldestArchitecture = 60;

constexpr int release_of(int major, int minor) {
  return 1000 * major + 10 * minor;
}
constexpr int major_of(int release) {
  return release / 1000;
}
constexpr int minor_of(int release) {
  return release % 1000 / 10;
}
std::string release_name(int release);

// The instructions that kernels may use. Each tier adds to the one before, and its value is the kernels'
// TIER.
enum class Tier {
  kPortable = 60,
  kVolta = 70,   // wmma in float16.
  kTuring = 75,  // mma.sync and ldmatrix.
  kAmpere = 80,  // bfloat16, cp.async, and 99 KB of shared memory.
  kHopper = 90,  // wgmma, which later GPUs lack.
};

const char* name_of(Tier tier);
Tier best_tier(int capability);

// What the user has asked for, by $TOLKA_CUDA_TIER and $TOLKA_CUBLASLT.
struct Settings {
  Tier highest_tier = Tier::kHopper;
  bool uses_blas = true;

  static Settings from_environment();
};

struct Platform {
  int driver_release;
  int capability;
};

// Those of the Jetson and Drive boards, whose code runs on no other GPU.
bool is_tegra(int architecture);

// What a release of the toolkit compiles for, as far as is known. NVRTC tells it itself from 11.2 on.
std::vector<int> known_architectures(int release);
// Whether a release's cubins include one that runs on the GPU. A release newer than all known ones may.
bool has_code_for(int release, int capability);
// Throws, with the reason, if the driver can run nothing that comes from this release.
void check_driver_serves(int driver_release, int release);

struct Target {
  enum class Fit { kExactCubin, kSameMajorCubin, kPtx };  // Best first.

  int architecture;
  Fit fit;
  Tier tier;
  bool early_launch;  // See await_inputs() in the kernels' prelude.

  std::string name() const;  // As NVRTC's option takes it.
  // `release` is that of NVRTC.
  bool has_float8(int release) const {
    return architecture >= 89 && tier >= Tier::kAmpere && release >= release_of(12, 1);
  }
};

// The ways in which an NVRTC that knows `architectures` may serve the platform, best first. Throws, with the
// reason, if there is none.
std::vector<Target> targets_for(const Platform& platform, int release, const std::vector<int>& architectures,
                                Tier highest_tier);

}  // namespace tolka::cuda
