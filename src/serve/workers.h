#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace tolka::serve {

// A thread for each job under way. They mostly wait for a model, and are kept for later jobs.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  // Waits for the jobs.
  ~Workers();

  // The job must not throw. This throws if no thread can be started.
  void run(std::function<void()> job);

 private:
  struct Worker {
    std::function<void()> job;
    std::condition_variable wake;
    std::thread thread;
  };

  void work(Worker& worker);

  std::mutex mutex_;
  std::list<Worker> workers_;
  std::vector<Worker*> idle_;  // The last is taken first, so that few stacks are in use.
  bool stopping_ = false;
};

}  // namespace tolka::serve
