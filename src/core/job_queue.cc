#include "core/job_queue.h"

#include "core/thread_pool.h"

namespace tolka {

JobQueue::JobQueue(int threads) {
  threads_.reserve(threads);
  try {
    for (int i = 0; i < threads; ++i) threads_.push_back(start_thread([this] { work(); }));
  } catch (...) {
    stop();
    throw;
  }
}

void JobQueue::add(std::function<void()> job) {
  if (threads_.empty()) return job();
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(job));
  // A wake-up costs the caller microseconds, so it makes only the first, and each thread wakes the next.
  if (waiting_.size() > 1) return;
  lock.unlock();
  wake_.notify_one();
}

void JobQueue::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const std::function<void()> job = std::move(waiting_.front());
    waiting_.pop_front();
    const bool has_more = !waiting_.empty();
    lock.unlock();
    if (has_more) wake_.notify_one();
    job();
  }
}

void JobQueue::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace tolka
