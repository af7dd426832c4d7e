#include "cpu/instruction_set.h"

#include <hwy/targets.h>

#include <mutex>

#include "core/error.h"
#include "core/files.h"

namespace tolka::cpu {
namespace {

// Highway numbers its targets so that a better one has a lower bit.
void limit_float_kernels(const std::string& limit) {
  static std::mutex mutex;
  static int64_t in_force = 0;
  int64_t disabled = 0;
  if (limit == "avx2") disabled = HWY_AVX2 - 1;
  if (limit == "portable") disabled = HWY_STATIC_TARGET - 1;
  const std::lock_guard lock(mutex);
  if (disabled != in_force) hwy::DisableTargets(in_force = disabled);
}

}  // namespace

Int8Kernels select_instruction_set() {
  const std::string limit = environment("TOLKA_CPU_ISA");
  require(limit.empty() || limit == "portable" || limit == "avx2" || limit == "avx512",
          "TOLKA_CPU_ISA is '{}', but must be portable, avx2 or avx512", printable(limit));
  limit_float_kernels(limit);
#if defined(__x86_64__)
  if (limit != "portable" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (limit != "avx2" && __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw")) {
      return {"AVX-512 VNNI", quantize_avx2, multiply_vnni};
    }
    return {"AVX2", quantize_avx2, multiply_avx2};
  }
#endif
  return {"portable", quantize_portable, multiply_portable};
}

}  // namespace tolka::cpu
