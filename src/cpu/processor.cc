#include "cpu/processor.h"

#include <sys/utsname.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include <array>
#include <cstring>
#include <map>

#include "core/error.h"
#include "core/thread_pool.h"
#include "cpu/instruction_set.h"

namespace tolka::cpu {
namespace {

struct Feature {
  const char* name;
  bool present;
};

#if defined(__x86_64__)

struct Registers {
  unsigned a, b, c, d;
};

// Zeros for a leaf that the processor lacks.
Registers cpuid(unsigned leaf) {
  Registers r{};
  __get_cpuid_count(leaf, 0, &r.a, &r.b, &r.c, &r.d);
  return r;
}

// Linux saves AMX's registers only for a process that has asked.
bool is_granted_tiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

// The compiler's tests also ask whether the system saves the registers. GCC 9 has none for F16C or AMX.
std::vector<Feature> probe_features() {
  __builtin_cpu_init();
  return {{"sse2", true},
          {"ssse3", __builtin_cpu_supports("ssse3") != 0},
          {"sse4.2", __builtin_cpu_supports("sse4.2") != 0},
          {"avx", __builtin_cpu_supports("avx") != 0},
          {"avx2", __builtin_cpu_supports("avx2") != 0},
          {"fma", __builtin_cpu_supports("fma") != 0},
          {"f16c", __builtin_cpu_supports("avx") && (cpuid(1).c & bit_F16C) != 0},
          {"avx512f", __builtin_cpu_supports("avx512f") != 0},
          {"avx512bw", __builtin_cpu_supports("avx512bw") != 0},
          {"avx512_vnni", __builtin_cpu_supports("avx512vnni") != 0},
          {"amx_int8", (cpuid(7).d >> 24 & 3) == 3 && is_granted_tiles()}};
}

std::string processor_name() {
  const std::array<Registers, 3> leaves{cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004)};
  std::array<char, sizeof leaves + 1> text{};
  std::memcpy(text.data(), leaves.data(), sizeof leaves);
  std::string name = text.data();
  name.erase(name.find_last_not_of(' ') + 1);
  name.erase(0, name.find_first_not_of(' '));
  return name.empty() ? "unknown" : name;
}

#elif defined(__aarch64__)

// Takes the bit's number, since older C libraries lack the names.
bool has_capability(unsigned long word, int bit) {
  return (getauxval(word) >> bit & 1) != 0;
}

std::vector<Feature> probe_features() {
  return {{"neon", true},
          {"fp16", has_capability(AT_HWCAP, 10)},
          {"dotprod", has_capability(AT_HWCAP, 20)},
          {"i8mm", has_capability(AT_HWCAP2, 13)},
          {"bf16", has_capability(AT_HWCAP2, 14)},
          {"sve", has_capability(AT_HWCAP, 22)}};
}

// An Arm core gives only the numbers of its maker and its design. Of mixed cores, this names the caller's.
std::string processor_name() {
  static const std::map<std::pair<unsigned, unsigned>, const char*> kNames{
      {{0x41, 0xd03}, "Arm Cortex-A53"},   {{0x41, 0xd05}, "Arm Cortex-A55"},
      {{0x41, 0xd07}, "Arm Cortex-A57"},   {{0x41, 0xd08}, "Arm Cortex-A72"},
      {{0x41, 0xd0b}, "Arm Cortex-A76"},   {{0x41, 0xd41}, "Arm Cortex-A78"},
      {{0x41, 0xd42}, "Arm Cortex-A78AE"}, {{0x41, 0xd0c}, "Arm Neoverse N1"},
      {{0x41, 0xd49}, "Arm Neoverse N2"},  {{0x41, 0xd40}, "Arm Neoverse V1"},
      {{0x41, 0xd4f}, "Arm Neoverse V2"},  {{0x4e, 0x004}, "NVIDIA Carmel"}};
  constexpr int kIdentityIsReadable = 11;
  if (!has_capability(AT_HWCAP, kIdentityIsReadable)) return "unknown";
  uint64_t identity = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(identity));
  const unsigned maker = identity >> 24 & 0xff;
  const unsigned part = identity >> 4 & 0xfff;
  const auto found = kNames.find({maker, part});
  return found != kNames.end() ? found->second : fmt::format("implementer {:#x}, part {:#x}", maker, part);
}

#else

std::vector<Feature> probe_features() {
  return {};
}

std::string processor_name() {
  return "unknown";
}

#endif

}  // namespace

const std::vector<std::string>& processor_features() {
  static const std::vector<std::string> kFeatures = [] {
    std::vector<std::string> names;
    for (const Feature& feature : probe_features()) {
      if (feature.present) names.emplace_back(feature.name);
    }
    return names;
  }();
  return kFeatures;
}

Processor describe_processor() {
  utsname system{};
  uname(&system);
  return {processor_name(), system.machine, processor_features(), select_instruction_set().name,
          usable_cores()};
}

}  // namespace tolka::cpu
