#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/dtype.h"

namespace tolka {

// The cores that this process may use, by its affinity mask and its control group's quota.
int usable_cores();

// Starts a thread, or says clearly why that cannot be done.
std::thread start_thread(std::function<void()> body);

// Shares loops of a few microseconds among threads. Workers spin briefly between loops, then sleep. The
// caller works too and never waits for a worker that has not claimed anything, so a busy machine slows a
// loop down but does not stall it. One thread at a time may call run().
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // For a loop in which `worthwhile` items take several microseconds, and so pay for their trips between
  // cores. A shorter loop is not shared, and a longer one gives each thread a part.
  Index grain_for(Index count, Index worthwhile) const {
    return count <= worthwhile ? worthwhile : std::min(worthwhile, ceil_div(count, size_));
  }

  // Calls body(first, last, thread) on ranges that cover [0, count), all but the last at least `grain` long.
  // `thread` is below size(). The body must not throw.
  template <typename Body>
  void run(Index count, Index grain, const Body& body) {
    if (count <= 0) return;
    if (size_ == 1 || count <= grain) return body(0, count, 0);
    const auto call = [](const void* closure, Index first, Index last, int thread) {
      (*static_cast<const Body*>(closure))(first, last, thread);
    };
    share({call, &body, count}, grain);
  }

 private:
  struct Loop {
    void (*call)(const void*, Index, Index, int);
    const void* closure;
    Index count;
  };

  void share(Loop loop, Index grain);
  bool run_ranges(int thread);
  void work(int thread);
  void stop();

  const int size_;
  alignas(64) std::atomic<Index> unclaimed_{0};
  std::atomic<Index> grain_{1};
  Loop loop_{};  // Read only by a thread that holds a claim.
  alignas(64) std::atomic<Index> unfinished_{0};
  alignas(64) std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace tolka
