#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tolka {

// Starts jobs in the order in which they were added, on a fixed number of threads.
class JobQueue {
 public:
  explicit JobQueue(int threads);
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;
  // Completes every job.
  ~JobQueue() { stop(); }

  size_t threads() const { return threads_.size(); }
  // Safe from any thread. The job must not throw. With no threads, it runs at once.
  void add(std::function<void()> job);

 private:
  void work();
  void stop();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> waiting_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tolka
