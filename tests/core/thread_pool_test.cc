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
      std::vector<std::atomic<bool>> busy(threads);
      pool.run(count, static_cast<Index>(1 + random() % 9), [&](Index first, Index last, int thread) {
        EXPECT_FALSE(busy.at(thread).exchange(true));
        for (Index i = first; i < last; ++i) ++visits[i];
        busy[thread] = false;
      });
      ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), count);
    }
  }
}

// Each waits until all have begun, so that none has time to help another.
TEST(ThreadPool, EachThreadStartsOnItsOwnPart) {
  constexpr int kThreads = 3;
  ThreadPool pool(kThreads);
  std::vector<Index> starts(kThreads, -1);
  std::atomic<int> begun{0};
  pool.run(100, 1, [&](Index first, Index /*last*/, int thread) {
    if (starts[thread] >= 0) return;
    starts[thread] = first;
    for (++begun; begun < kThreads;) std::this_thread::yield();
  });
  EXPECT_EQ(starts, (std::vector<Index>{0, 33, 66}));
}

}  // namespace
}  // namespace tolka
