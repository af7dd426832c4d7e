#include "serve/workers.h"

#include <utility>

#include "core/thread_pool.h"

namespace tolka::serve {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (Worker& worker : workers_) worker.wake.notify_one();
  for (Worker& worker : workers_) worker.thread.join();
}

void Workers::run(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(workers_.size() + 1);
    std::list<Worker> fresh(1);
    fresh.front().thread = start_thread([this, worker = &fresh.front()] { work(*worker); });
    idle_.push_back(&fresh.front());
    workers_.splice(workers_.end(), fresh);
  }
  Worker& worker = *idle_.back();
  idle_.pop_back();
  worker.job = std::move(job);
  lock.unlock();
  worker.wake.notify_one();
}

void Workers::work(Worker& worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    worker.wake.wait(lock, [&] { return stopping_ || worker.job; });
    if (!worker.job) return;
    lock.unlock();
    std::exchange(worker.job, nullptr)();
    lock.lock();
    idle_.push_back(&worker);
  }
}

}  // namespace tolka::serve
