#include "cuda/runtime/target.h"

#include <algorithm>

#include "core/error.h"
#include "core/files.h"

namespace tolka::cuda {
namespace {

constexpr std::pair<Tier, const char*> kTiers[] = {{Tier::kPortable, "portable"},
                                                   {Tier::kVolta, "volta"},
                                                   {Tier::kTuring, "turing"},
                                                   {Tier::kAmpere, "ampere"},
                                                   {Tier::kHopper, "hopper"}};

constexpr int kFirstWithCubins = release_of(11, 1);
constexpr int kLastKnownMajor = 13;

struct Support {
  int architecture;
  int first_release;
  int last_major = kLastKnownMajor;
};

constexpr Support kSupport[] = {
    {60, 8000, 12}, {61, 8000, 12},   {62, 8000, 12}, {70, 9000, 12}, {72, 9010, 12}, {75, 10000},
    {80, 11000},    {86, 11010},      {87, 11040},    {89, 11080},    {90, 11080},    {100, 12080},
    {103, 12090},   {101, 12080, 12}, {110, 13000},   {120, 12080},   {121, 12090}};

bool cubin_runs_on(int architecture, int capability) {
  if (is_tegra(architecture) || is_tegra(capability)) return architecture == capability;
  return architecture / 10 == capability / 10 && architecture <= capability;
}

Target make_target(int architecture, Target::Fit fit, const Platform& platform, int release, Tier highest) {
  Tier tier = std::min(best_tier(architecture), highest);
  if (tier == Tier::kHopper && (fit != Target::Fit::kExactCubin || release < release_of(12, 0)))
    tier = Tier::kAmpere;
  if (tier == Tier::kTuring && release < release_of(10, 2)) tier = Tier::kVolta;
  // Graphs can hold such launches from CUDA 12.3 on.
  const bool early_launch =
      architecture >= 90 && highest == Tier::kHopper && platform.driver_release >= release_of(12, 3);
  return {architecture, fit, tier, early_launch};
}

}  // namespace

std::string release_name(int release) {
  return fmt::format("{}.{}", major_of(release), minor_of(release));
}

const char* name_of(Tier tier) {
  return std::find_if(std::begin(kTiers), std::end(kTiers),
                      [tier](auto entry) { return entry.first == tier; })
      ->second;
}

Tier best_tier(int capability) {
  if (capability >= 80) return capability == 90 ? Tier::kHopper : Tier::kAmpere;
  if (capability >= 70) return capability >= 75 ? Tier::kTuring : Tier::kVolta;
  return Tier::kPortable;
}

Settings Settings::from_environment() {
  Settings settings;
  if (const std::string wanted = environment("TOLKA_CUDA_TIER"); !wanted.empty()) {
    const auto* found = std::find_if(std::begin(kTiers), std::end(kTiers),
                                     [&](auto entry) { return entry.second == wanted; });
    require(found != std::end(kTiers),
            "TOLKA_CUDA_TIER is '{}', but must be portable, volta, turing, ampere or hopper",
            printable(wanted));
    settings.highest_tier = found->first;
  }
  const std::string blas = environment("TOLKA_CUBLASLT");
  require(blas.empty() || blas == "on" || blas == "off", "TOLKA_CUBLASLT is '{}', but must be on or off",
          printable(blas));
  settings.uses_blas = blas != "off";
  return settings;
}

bool is_tegra(int architecture) {
  constexpr int kTegra[] = {53, 62, 72, 87, 88, 101, 110};
  return std::find(std::begin(kTegra), std::end(kTegra), architecture) != std::end(kTegra);
}

std::vector<int> known_architectures(int release) {
  std::vector<int> known;
  for (const Support& support : kSupport) {
    if (release >= support.first_release &&
        std::min(major_of(release), kLastKnownMajor) <= support.last_major)
      known.push_back(support.architecture);
  }
  return known;
}

bool has_code_for(int release, int capability) {
  if (major_of(release) > kLastKnownMajor && capability >= 75) return true;
  const std::vector<int> known = known_architectures(release);
  return std::any_of(known.begin(), known.end(),
                     [capability](int architecture) { return cubin_runs_on(architecture, capability); });
}

void check_driver_serves(int driver_release, int release) {
  // From CUDA 11 on, a driver runs the cubins of all releases with its major number.
  const bool served =
      release <= driver_release || (major_of(release) == major_of(driver_release) && major_of(release) >= 11);
  require(served, "it is newer than the driver, which is for CUDA {}", release_name(driver_release));
}

std::string Target::name() const {
  return fmt::format("{}_{}{}", fit == Fit::kPtx ? "compute" : "sm", architecture,
                     tier == Tier::kHopper ? "a" : "");
}

std::vector<Target> targets_for(const Platform& platform, int release, const std::vector<int>& architectures,
                                Tier highest_tier) {
  check_driver_serves(platform.driver_release, release);
  const int capability = platform.capability;
  int exact = 0;
  int same_major = 0;
  int nearest = 0;
  for (const int known : architectures) {
    if (known > capability || known < kOldestArchitecture || (is_tegra(known) && known != capability))
      continue;
    nearest = std::max(nearest, known);
    if (known == capability) {
      exact = known;
    } else if (cubin_runs_on(known, capability)) {
      same_major = std::max(same_major, known);
    }
  }
  require(nearest > 0, "it no longer compiles for sm_{}", capability);

  std::vector<Target> targets;
  const auto add = [&](int architecture, Target::Fit fit) {
    if (architecture > 0) targets.push_back(make_target(architecture, fit, platform, release, highest_tier));
  };
  if (release >= kFirstWithCubins) {
    add(exact, Target::Fit::kExactCubin);
    add(same_major, Target::Fit::kSameMajorCubin);
  }
  if (release <= platform.driver_release) add(nearest, Target::Fit::kPtx);
  require(!targets.empty(),
          "it does not know sm_{}, and its PTX is newer than the driver, which is for CUDA {}", capability,
          release_name(platform.driver_release));
  return targets;
}

}  // namespace tolka::cuda
