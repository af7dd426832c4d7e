#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tolka {
namespace {

TEST(ThreadPool, VisitsEveryIndexOnceAndNoThreadTwiceAtOnce) {
  std::mt19937 random(1);
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 2000; ++round) {
      // Now and then long enough for the workers to fall asleep.
      if (round % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      const auto count = static_cast<Index>(random() % 200);
      std::vector<int> visits(count);
      std::vector<Index> reached(threads);
      pool.run(count, static_cast<Index>(1 + random() % 9), [&](Index first, Index last, int thread) {
        EXPECT_GE(first, reached.at(thread));
        reached[thread] = last;
        for (Index i = first; i < last; ++i) ++visits[i];
      });
      ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), count);
    }
  }
}

}  // namespace
}  // namespace tolka
