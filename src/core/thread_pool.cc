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

ThreadPool::ThreadPool(int threads) : parts_(threads) {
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

void ThreadPool::share(Loop loop, Index count, Index grain) {
  const Index parts = std::min<Index>(size(), ceil_div(count, grain));
  unfinished_.store(count, std::memory_order_relaxed);
  for (Index i = parts - 1; i >= 0; --i) {
    Part& part = parts_[i];
    part.loop = loop;
    part.end = count * (i + 1) / parts;
    part.grain.store(grain, std::memory_order_relaxed);
    part.unclaimed.store(part.end - count * i / parts, std::memory_order_release);
  }
  // Unlike a load, this orders the stores above against a worker that is falling asleep.
  if (sleepers_.fetch_add(0) > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  take_part(0);
  for (int round = 0; unfinished_.load(std::memory_order_acquire) > 0; round += round < kPauses ? 1 : 0) {
    back_off(round);
  }
}

// Each touch of a counter may cost a trip between cores, so a thread reports a part's ranges at once.
void ThreadPool::take_part(int thread) {
  for (int i = 0; i < size(); ++i) {
    const Index done = drain(parts_[(thread + i) % size()], thread);
    if (done > 0 && unfinished_.fetch_sub(done, std::memory_order_release) == done) return;
    // The next loop may have begun.
    if (parts_[thread].unclaimed.load(std::memory_order_relaxed) > 0) return;
  }
}

// Ranges shrink as a part drains: long ones keep the prefetchers busy, and short ones even out the end.
Index ThreadPool::drain(Part& part, int thread) {
  Index done = 0;
  for (Index left = part.unclaimed.load(std::memory_order_relaxed); left > 0;) {
    const Index length = std::min(left, std::max(part.grain.load(std::memory_order_relaxed), left / 2));
    if (!part.unclaimed.compare_exchange_weak(left, left - length, std::memory_order_acquire,
                                              std::memory_order_relaxed))
      continue;
    const Index first = part.end - left;
    part.loop.call(part.loop.closure, first, first + length, thread);
    done += length;
    left -= length;
  }
  return done;
}

void ThreadPool::work(int thread) {
  const std::atomic<Index>& own = parts_[thread].unclaimed;
  for (int round = 0; !stopping_.load(std::memory_order_relaxed); ++round) {
    if (own.load(std::memory_order_relaxed) > 0) {
      take_part(thread);
      round = 0;
    } else if (round < kPauses + kYields) {
      back_off(round);
    } else {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      // Any wake-up restarts the spinning, even if the loop that caused it is over: more will follow.
      if (own == 0 && !stopping_) wake_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
      --sleepers_;
      round = 0;
    }
  }
}

}  // namespace tolka
