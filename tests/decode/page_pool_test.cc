#include "decode/page_pool.h"

#include <gtest/gtest.h>

#include "decode/prefix_cache.h"

namespace tolka::decode {
namespace {

constexpr Index kPage = PagePool::kPageSlots;

class Pages : public ::testing::Test {
 protected:
  // Fills pages with tokens that all have this value, enters them in the cache, and lets go of them.
  void run(int token, Index count) {
    const std::vector<int> tokens(count * kPage, token);
    PagePool::PageTable table;
    PrefixCache::Cursor cursor;
    ASSERT_TRUE(pool_.reserve(table, count * kPage));
    cache_.add({"", tokens}, count * kPage, table, cursor);
    pool_.close(table);
  }

  Index cached(int token, Index count) const {
    const std::vector<int> tokens(count * kPage, token);
    PrefixCache::Cursor cursor;
    while (cache_.next({"", tokens}, count * kPage, cursor)) {
    }
    return cursor.pages;
  }

  Index memory_ = 1024 * kPage;
  Index committed_ = 0;
  PagePool pool_{1024 * kPage, [this](Index slots) {
                   if (slots <= memory_) committed_ = slots;
                   return slots <= memory_;
                 }};
  PrefixCache cache_{pool_};
};

TEST_F(Pages, MemoryGrowsWithNeed) {
  EXPECT_EQ(committed_, 64 * kPage);
  run(1, 65);
  EXPECT_EQ(committed_, 128 * kPage);
  run(2, 900);
  EXPECT_EQ(committed_, 965 * kPage);
}

TEST_F(Pages, IdlePrefixesDoNotFillTheMemory) {
  for (int token = 0; token < 1000; ++token) run(token, 10);
  EXPECT_EQ(committed_, 256 * kPage);
  EXPECT_EQ(cached(999, 10), 10);
  EXPECT_EQ(cached(990, 10), 10);
  EXPECT_EQ(cached(900, 10), 0);
}

TEST_F(Pages, APrefixIsEvictedFromItsEnd) {
  run(1, 1000);
  run(2, 100);
  EXPECT_EQ(cached(1, 1000), 924);
  EXPECT_EQ(cached(2, 100), 100);
}

TEST_F(Pages, AFullDeviceLowersTheLimitForAWhile) {
  memory_ = 100 * kPage;
  PagePool::PageTable first;
  PagePool::PageTable second;
  ASSERT_TRUE(pool_.reserve(first, 90 * kPage));
  EXPECT_FALSE(pool_.reserve(second, 20 * kPage));
  EXPECT_EQ(pool_.available_pages(), 0);
  pool_.close(first);
  memory_ = 1024 * kPage;
  EXPECT_TRUE(pool_.reserve(second, 1000 * kPage));
}

}  // namespace
}  // namespace tolka::decode
