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
//
// Thread i starts on the i-th part of every loop, and helps with the others only when that is done. So loops
// over the same rows find them in the same core's cache: between chiplets, a cache line takes 200 ns.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(parts_.size()); }

  // For a loop in which `worthwhile` items take several microseconds, and so pay for their trips between
  // cores. A shorter loop is not shared, and a longer one gives each thread a part.
  Index grain_for(Index count, Index worthwhile) const {
    return count <= worthwhile ? worthwhile : std::min(worthwhile, ceil_div(count, size()));
  }

  // Calls body(first, last, thread) on ranges that cover [0, count), in no fixed order. They are at least
  // `grain` long, but for the last of each part. `thread` is below size(). The body must not throw.
  template <typename Body>
  void run(Index count, Index grain, const Body& body) {
    if (count <= 0) return;
    if (size() == 1 || count <= grain) return body(0, count, 0);
    const auto call = [](const void* closure, Index first, Index last, int thread) {
      (*static_cast<const Body*>(closure))(first, last, thread);
    };
    share({call, &body}, count, grain);
  }

 private:
  struct Loop {
    void (*call)(const void*, Index, Index, int);
    const void* closure;
  };
  struct alignas(64) Part {
    std::atomic<Index> unclaimed{0};
    std::atomic<Index> grain{1};
    // Read only by a thread that holds a claim.
    Loop loop{};
    Index end = 0;
  };

  void share(Loop loop, Index count, Index grain);
  void take_part(int thread);
  static Index drain(Part& part, int thread);
  void work(int thread);
  void stop();

  std::vector<Part> parts_;
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<Index> unfinished_{0};
  alignas(64) std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace tolka
