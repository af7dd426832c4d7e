#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace tolka::corpus {

// Runs jobs on several threads. Each job returns its last step, which runs on the submitting thread, in the
// order of submission; what a job throws is thrown there instead. Only a few jobs a thread are held at once.
class OrderedWorkers {
 public:
  using LastStep = std::function<void()>;

  // 0 threads means one for each core. With one, the submitting thread does all the work.
  explicit OrderedWorkers(int threads);
  OrderedWorkers(const OrderedWorkers&) = delete;
  OrderedWorkers& operator=(const OrderedWorkers&) = delete;
  ~OrderedWorkers() { stop(); }

  void submit(std::function<LastStep()> job);
  // Completes every job.
  void finish();

 private:
  void complete_oldest();
  void work();
  void stop();

  std::deque<std::future<LastStep>> results_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::packaged_task<LastStep()>> waiting_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tolka::corpus
