#include "core/job_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <future>

namespace tolka {
namespace {

TEST(JobQueue, RunsEveryJobOnceBeforeItEnds) {
  for (const int threads : {0, 1, 5}) {
    std::vector<int> runs(3000);
    {
      JobQueue queue(threads);
      for (int& count : runs) queue.add([&count] { ++count; });
    }
    EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), runs.size()) << threads;
  }
}

TEST(JobQueue, RunsJobsSideBySide) {
  std::promise<int> first;
  std::promise<int> second;
  std::future<int> first_value = first.get_future();
  std::future<int> second_value = second.get_future();
  JobQueue queue(2);
  queue.add([&] { second.set_value(first_value.get() + 1); });
  queue.add([&] { first.set_value(1); });
  EXPECT_EQ(second_value.get(), 2);
}

}  // namespace
}  // namespace tolka
