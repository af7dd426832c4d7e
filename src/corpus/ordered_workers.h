#pragma once

#include <deque>
#include <functional>
#include <future>

#include "core/job_queue.h"

namespace tolka::corpus {

// Runs jobs on several threads. Each job returns its last step, which runs on the submitting thread, in the
// order of submission; what a job throws is thrown there instead. Only a few jobs a thread are held at once.
class OrderedWorkers {
 public:
  using LastStep = std::function<void()>;

  // 0 threads means one for each core. With one, the submitting thread does all the work.
  explicit OrderedWorkers(int threads);

  void submit(std::function<LastStep()> job);
  // Completes every job.
  void finish();

 private:
  void complete_oldest();

  std::deque<std::future<LastStep>> results_;
  JobQueue queue_;
};

}  // namespace tolka::corpus
