#include "cuda/runtime/growing_memory.h"

#include <vector>

namespace tolka::cuda {
namespace {

// The deleter of reserved addresses, which is also their record.
struct Reservation {
  void operator()(void* base) const {
    driver().context_set(context.get());
    size_t start = 0;
    for (const size_t end : ends) {
      driver().memory_unmap(static_cast<char*>(base) + start, end - start);
      start = end;
    }
    driver().addresses_free(base, bytes);
  }

  Owned<Context> context;
  size_t bytes;
  Index granule;
  std::vector<size_t> ends = {};  // Of the mapped parts.
};

MemoryProperties properties_of(const Gpu& gpu) {
  return {kPinnedAllocation, 0, {kDeviceLocation, gpu.card().device}, nullptr, 0};
}

}  // namespace

Memory reserve_addresses(const Gpu& gpu, Index bytes) {
  const Driver& d = driver();
  int is_able = 0;
  size_t granule = 0;
  const MemoryProperties properties = properties_of(gpu);
  if (d.memory_create == nullptr ||
      d.device_attribute(&is_able, kAttributeVirtualMemory, gpu.card().device) != 0 || is_able == 0)
    return gpu.allocate(bytes);
  check(d.memory_granule(&granule, &properties, 0), "tell its page size");
  const size_t size = round_up(std::max<Index>(bytes, 1), static_cast<Index>(granule));
  void* base = nullptr;
  check(d.addresses_reserve(&base, size, 0, nullptr, 0), "reserve addresses");
  return {base, Reservation{gpu.context(), size, static_cast<Index>(granule)}};
}

bool commit_addresses(const Gpu& gpu, const Memory& memory, Index bytes) {
  Reservation* reservation = std::get_deleter<Reservation>(memory);
  if (reservation == nullptr) return true;
  const size_t start = reservation->ends.empty() ? 0 : reservation->ends.back();
  const size_t end = round_up(bytes, reservation->granule);
  if (end <= start) return true;
  const Driver& d = driver();
  const MemoryProperties properties = properties_of(gpu);
  uint64_t handle = 0;
  const Status created = d.memory_create(&handle, end - start, &properties, 0);
  if (created == kOutOfMemory) return false;
  check(created, "allocate memory");
  char* part = static_cast<char*>(memory.get()) + start;
  const Status mapped = d.memory_map(part, end - start, 0, handle, 0);
  d.memory_release(handle);  // The mapping keeps it.
  check(mapped, "map memory");
  reservation->ends.push_back(end);
  const MemoryAccess access{properties.location, kReadAndWrite};
  check(d.memory_set_access(part, end - start, &access, 1), "map memory");
  gpu.clear(part, static_cast<Index>(end - start));
  return true;
}

}  // namespace tolka::cuda
