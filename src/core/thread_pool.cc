#include "core/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "core/error.h"

namespace tolka {
namespace {

// Waiting starts with pauses (some 20 us in all), goes on with yields (about 1 ms) and ends in sleep.
constexpr int kPauses = 1000;
constexpr int kYields = 2000;

void back_off(int round) {
  if (round >= kPauses) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // Unlike `yield`, it takes some time.
#endif
}

}  // namespace

int usable_cores() {
  cpu_set_t set;
  Index cores =
      sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : std::thread::hardware_concurrency();
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) cores = std::min(cores, ceil_div(quota, period));
  return static_cast<int>(std::max<Index>(cores, 1));
}

std::thread start_thread(std::function<void()> body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    fail("cannot start a thread ({}): there is not enough memory, or there are too many; lower --threads",
         error.what());
  }
}

ThreadPool::ThreadPool(int threads) : size_(threads) {
  workers_.reserve(threads);
  try {
    for (int i = 1; i < threads; ++i) workers_.push_back(start_thread([this, i] { work(i); }));
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::share(Loop loop, Index grain) {
  loop_ = loop;
  grain_.store(grain, std::memory_order_relaxed);
  unfinished_.store(loop.count, std::memory_order_relaxed);
  unclaimed_ = loop.count;
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  run_ranges(0);
  for (int round = 0; unfinished_.load(std::memory_order_acquire) > 0; round += round < kPauses ? 1 : 0) {
    back_off(round);
  }
}

// Ranges shrink as the loop drains: long ones keep the prefetchers busy, and short ones even out the end.
// Each touch of a counter may cost a trip between cores, so a thread reports all its ranges at once.
bool ThreadPool::run_ranges(int thread) {
  Index done = 0;
  for (Index left = unclaimed_.load(std::memory_order_relaxed); left > 0;) {
    const Index length =
        std::min(left, std::max(grain_.load(std::memory_order_relaxed), left / (Index{2} * size_)));
    if (!unclaimed_.compare_exchange_weak(left, left - length, std::memory_order_acquire,
                                          std::memory_order_relaxed))
      continue;
    const Index first = loop_.count - left;
    loop_.call(loop_.closure, first, first + length, thread);
    done += length;
    left -= length;
  }
  if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  return done > 0;
}

void ThreadPool::work(int thread) {
  for (int round = 0; !stopping_.load(std::memory_order_relaxed); ++round) {
    if (run_ranges(thread)) {
      round = 0;
    } else if (round < kPauses + kYields) {
      back_off(round);
    } else {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      // Any wake-up restarts the spinning, even if the loop that caused it is over: more will follow.
      if (unclaimed_ == 0 && !stopping_) wake_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
      --sleepers_;
      round = 0;
    }
  }
}

}  // namespace tolka
