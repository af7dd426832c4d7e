#include "cpu/instruction_set.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <mutex>

#include "core/error.h"
#include "core/files.h"
#include "cpu/processor.h"

namespace tolka::cpu {
namespace {

struct InstructionSet {
  const char* setting;
  std::vector<std::string> needs;
  int64_t float_target;  // The best of Highway's that the setting allows.
  Int8Kernels int8;
};

// The slowest first.
const std::vector<InstructionSet>& instruction_sets() {
  // clang-format off
  static const std::vector<InstructionSet> kSets{
      {"portable", {}, HWY_STATIC_TARGET,
       {"portable", quantize_portable, multiply_portable, multiply_blocks_portable}},
#if defined(__x86_64__)
      {"sse2", {}, HWY_STATIC_TARGET,
       {"SSE2", quantize_sse2, multiply_sse2, multiply_blocks_portable}},
      {"ssse3", {"ssse3"}, HWY_SSSE3,
       {"SSSE3", quantize_sse2, multiply_ssse3, multiply_blocks_portable}},
      {"avx2", {"avx2", "fma", "f16c"}, HWY_AVX2,
       {"AVX2", quantize_avx2, multiply_avx2, multiply_blocks_avx2}},
      {"avx512", {"avx2", "fma", "avx512bw", "avx512_vnni"}, HWY_AVX3,
       {"AVX-512 VNNI", quantize_avx2, multiply_vnni, multiply_blocks_vnni, multiply_chosen_vnni}},
      {"amx", {"avx2", "fma", "avx512bw", "avx512_vnni", "amx_int8"}, HWY_AVX3,
       {"AMX", quantize_avx2, multiply_amx, multiply_blocks_vnni, multiply_chosen_vnni}},
#elif defined(__aarch64__)
      {"neon", {}, HWY_STATIC_TARGET,
       {"NEON", quantize_neon, multiply_neon, multiply_blocks_neon}},
      {"dotprod", {"dotprod"}, HWY_STATIC_TARGET,
       {"NEON dot product", quantize_neon, multiply_dotprod, multiply_blocks_dotprod}},
#endif
  };
  // clang-format on
  return kSets;
}

bool is_supported(const InstructionSet& set) {
  const std::vector<std::string>& features = processor_features();
  return std::all_of(set.needs.begin(), set.needs.end(), [&](const std::string& need) {
    return std::find(features.begin(), features.end(), need) != features.end();
  });
}

// Highway numbers its targets so that a better one has a lower bit.
void limit_float_kernels(int64_t best_target) {
  static std::mutex mutex;
  static int64_t in_force = (HWY_TARGETS & -HWY_TARGETS) - 1;
  const int64_t disabled = std::min<int64_t>(best_target, HWY_STATIC_TARGET) - 1;
  const std::lock_guard lock(mutex);
  if (disabled != in_force) hwy::DisableTargets(in_force = disabled);
}

}  // namespace

std::vector<std::string> instruction_set_names() {
  std::vector<std::string> names;
  for (const InstructionSet& set : instruction_sets()) names.emplace_back(set.setting);
  return names;
}

Int8Kernels select_instruction_set() {
  const std::string setting = environment("TOLKA_CPU_ISA");
  const std::vector<InstructionSet>& sets = instruction_sets();
  const auto limit = std::find_if(sets.rbegin(), sets.rend(), [&](const InstructionSet& set) {
    return setting.empty() || setting == set.setting;
  });
  require(limit != sets.rend(), "TOLKA_CPU_ISA is '{}', but must be one of {}", printable(setting),
          fmt::format("{}", fmt::join(instruction_set_names(), ", ")));
  limit_float_kernels(limit->float_target);
  return std::find_if(limit, sets.rend(), is_supported)->int8;
}

}  // namespace tolka::cpu
