#include "corpus/ordered_workers.h"

#include "core/error.h"
#include "core/thread_pool.h"

namespace tolka::corpus {
namespace {

int threads_to_start(int threads) {
  constexpr int kMaxThreads = 1024;
  require<OptionError>(threads >= 0 && threads <= kMaxThreads,
                       "the number of threads is {}, but must be from 1 to {}", threads, kMaxThreads);
  if (threads == 0) threads = usable_cores();
  return threads == 1 ? 0 : threads;
}

}  // namespace

OrderedWorkers::OrderedWorkers(int threads) : queue_(threads_to_start(threads)) {}

void OrderedWorkers::submit(std::function<LastStep()> job) {
  if (queue_.threads() == 0) return job()();
  if (results_.size() >= 3 * queue_.threads()) complete_oldest();
  const auto task = std::make_shared<std::packaged_task<LastStep()>>(std::move(job));
  results_.push_back(task->get_future());
  queue_.add([task] { (*task)(); });
}

void OrderedWorkers::finish() {
  while (!results_.empty()) complete_oldest();
}

void OrderedWorkers::complete_oldest() {
  std::future<LastStep> oldest = std::move(results_.front());
  results_.pop_front();
  oldest.get()();
}

}  // namespace tolka::corpus
