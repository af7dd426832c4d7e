#include "core/host_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <optional>

#include "core/error.h"

namespace tolka {
namespace {

constexpr Index kHugePage = 2 << 20;

[[noreturn]] void out_of_memory(Index bytes) {
  fail(
      "not enough memory: cannot allocate {} MB more; free some, or lower --batch-size (in training, "
      "--pass-tokens)",
      ceil_div(bytes, 1 << 20));
}

// The number that follows `key` in a file of the kernel's, or with no key the file's first.
std::optional<Index> read_number(const char* path, const std::string& key = "") {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  Index value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

}  // namespace

Memory allocate_host(Index bytes) {
  if (bytes < kHugePage) {
    void* data = nullptr;
    if (posix_memalign(&data, 64, std::max<Index>(bytes, 1)) != 0) out_of_memory(bytes);
    return {std::memset(data, 0, bytes), std::free};
  }
  // Weights and the cache are read faster than the TLB can follow with small pages.
  const Index mapped = bytes + kHugePage;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) out_of_memory(bytes);
  void* data = base;
  size_t space = mapped;
  std::align(kHugePage, bytes, data, space);
  madvise(data, bytes, MADV_HUGEPAGE);
  return {data, [base, mapped](void*) { munmap(base, mapped); }};
}

Index available_host_bytes() {
  Index available = std::numeric_limits<Index>::max();
  if (const auto free = read_number("/proc/meminfo", "MemAvailable:")) {
    available = (*free + read_number("/proc/meminfo", "SwapFree:").value_or(0)) << 10;
  }
  // A control group's cached files can be dropped, so only its anonymous memory counts as taken.
  if (const auto limit = read_number("/sys/fs/cgroup/memory.max")) {
    available = std::min(available, *limit - read_number("/sys/fs/cgroup/memory.stat", "anon").value_or(0));
  }
  if (const auto limit = read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes")) {
    const Index taken = read_number("/sys/fs/cgroup/memory/memory.stat", "total_rss").value_or(0);
    available = std::min(available, *limit - taken);
  }
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const Index taken = read_number("/proc/self/status", key).value_or(0) << 10;
    available = std::min(available, static_cast<Index>(limit.rlim_cur) - taken);
  }
  return std::max<Index>(available, 0);
}

}  // namespace tolka
