#include <algorithm>
#include <random>

#include "core/arena.h"
#include "core/host_memory.h"
#include "core/row_buffers.h"
#include "support/scratch.h"

namespace tolka {
namespace {

TEST(RangeAllocator, AlwaysGivesTheLowestRangeThatFits) {
  constexpr Index kSize = 97;
  std::mt19937 random(1);
  RangeAllocator allocator(kSize);
  std::string map(kSize, '.');
  std::vector<std::pair<Index, Index>> held;
  for (int round = 0; round < 5000; ++round) {
    if (!held.empty() && random() % 2 == 0) {
      std::swap(held[random() % held.size()], held.back());
      const auto [first, length] = held.back();
      held.pop_back();
      allocator.give_back(first, length);
      std::fill_n(&map[first], length, '.');
      continue;
    }
    const auto length = static_cast<Index>(1 + random() % 20);
    const std::optional<Index> first = allocator.take(length);
    ASSERT_EQ(first.value_or(-1), static_cast<Index>(map.find(std::string(length, '.'))));
    if (!first) continue;
    held.emplace_back(*first, length);
    std::fill_n(&map[*first], length, '#');
  }
}

TEST(Arena, ReusesWhatWasReturnedAndGrowsForTheRest) {
  int blocks = 0;
  Arena arena(1024, [&](Index bytes) {
    ++blocks;
    return allocate_host(bytes);
  });
  Memory first = arena.lease(1);
  void* address = first.get();
  const Memory second = arena.lease(700);
  EXPECT_EQ(second.get(), static_cast<char*>(address) + 256);
  first.reset();
  EXPECT_EQ(arena.lease(256).get(), address);
  EXPECT_EQ(blocks, 1);
  const Memory large = arena.lease(5000);
  std::fill_n(static_cast<char*>(large.get()), 5000, 1);
  EXPECT_EQ(blocks, 2);
}

TEST(RowBuffers, KeepTheirAddressesForRowsOfTheSameWidth) {
  Arena arena(1 << 20, allocate_host);
  RowBuffers buffers(arena, 4096);
  void* narrow = buffers.lease(10, 100).get();
  void* wide = buffers.lease(10, 300).get();
  EXPECT_NE(narrow, wide);
  EXPECT_EQ(buffers.lease(7, 100).get(), narrow);
  EXPECT_EQ(buffers.lease(9, 300).get(), wide);
  void* large = buffers.lease(50, 100).get();
  EXPECT_EQ(arena.lease(5000).get(), large);
}

TEST(RowBuffers, NeverGiveOutMemoryThatIsHeld) {
  std::mt19937 random(1);
  Arena arena(1 << 16, allocate_host);
  RowBuffers buffers(arena, 4096);
  std::vector<std::pair<Memory, Index>> held(50);
  for (int round = 0; round < 5000; ++round) {
    const size_t slot = random() % (round < 2500 ? 10 : held.size());
    auto& [memory, bytes] = held[slot];
    const auto* old = static_cast<char*>(memory.get());
    ASSERT_EQ(std::count(old, old + bytes, static_cast<char>(slot)), bytes);
    const auto rows = static_cast<Index>(random() % 30);
    const auto row_bytes = static_cast<Index>(random() % 40 * 8);
    memory = buffers.lease(rows, row_bytes);
    bytes = rows * row_bytes;
    std::fill_n(static_cast<char*>(memory.get()), bytes, static_cast<char>(slot));
  }
}

TEST(HostMemory, IsZeroedAndAlignedOrRefusedClearly) {
  for (const Index bytes : {1, 1000, 5 << 20}) {
    const Memory memory = allocate_host(bytes);
    const char* data = static_cast<char*>(memory.get());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0U);
    EXPECT_EQ(std::count(data, data + bytes, 0), bytes);
  }
  EXPECT_TRUE(testing::fails_with("not enough memory", [] { allocate_host(Index{1} << 60); }));
}

}  // namespace
}  // namespace tolka
