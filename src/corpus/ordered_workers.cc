#include "corpus/ordered_workers.h"

#include "core/error.h"
#include "core/thread_pool.h"

namespace tolka::corpus {

OrderedWorkers::OrderedWorkers(int threads) {
  constexpr int kMaxThreads = 1024;
  require<OptionError>(threads >= 0 && threads <= kMaxThreads,
                       "the number of threads is {}, but must be from 1 to {}", threads, kMaxThreads);
  if (threads == 0) threads = usable_cores();
  if (threads == 1) return;
  threads_.reserve(threads);
  try {
    for (int i = 0; i < threads; ++i) threads_.push_back(start_thread([this] { work(); }));
  } catch (...) {
    stop();
    throw;
  }
}

void OrderedWorkers::submit(std::function<LastStep()> job) {
  if (threads_.empty()) return job()();
  if (results_.size() >= 3 * threads_.size()) complete_oldest();
  const std::lock_guard lock(mutex_);
  results_.push_back(waiting_.emplace_back(std::move(job)).get_future());
  wake_.notify_one();
}

void OrderedWorkers::finish() {
  while (!results_.empty()) complete_oldest();
}

void OrderedWorkers::complete_oldest() {
  std::future<LastStep> oldest = std::move(results_.front());
  results_.pop_front();
  oldest.get()();
}

void OrderedWorkers::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    std::packaged_task<LastStep()> job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    job();
  }
}

void OrderedWorkers::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace tolka::corpus
