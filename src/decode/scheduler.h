#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "decode/admission_queue.h"
#include "decode/batch.h"
#include "decode/checks.h"
#include "decode/scoring.h"

namespace tolka::decode {

// Runs one model's requests, from any number of threads, on a thread of its own. While it exists, nothing
// else may use the model's back end.
class Scheduler {
 public:
  Scheduler(const Ensemble& models, const model::TokenRules& rules, BatchLimits limits);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { stop(); }

  // Requests that are not finished fail, and later ones are refused.
  void stop();

  Index batch_size() const { return limits_.requests; }
  Index cache_bytes() const { return limits_.kv_slots * models_.slot_bytes(); }
  // About how many requests are unfinished.
  Index load() const { return load_; }

  // Throws, and never calls `finish`, if the request does not suit the model.
  void submit(Request request);
  // Waits for the results, and throws the first error. The requests arrive at once, so an idle scheduler
  // always forms the same batches of them, and even a GPU then gives the same results.
  std::vector<Result> run_together(std::vector<Request> requests);
  // Runs a few made-up requests and waits for them, so that real ones find the device's kernels ready.
  void warm_up(model::SearchOptions search);

 private:
  bool searching() const {
    return to_admit_.size() > 0 || !to_search_.empty() || (batch_ && !batch_->idle());
  }
  void run();
  bool receive();
  void work();
  void fail_all(const std::exception_ptr& error);

  Ensemble models_;
  int start_token_;
  BatchLimits limits_;
  std::optional<Batch> batch_;  // Absent without a decoder.
  AdmissionQueue to_admit_;     // It leads to the next.
  Queue to_search_;
  Queue to_score_;
  Queue to_encode_;
  KeptStates kept_states_;

  std::mutex mutex_;  // Guards the inbox and the flag.
  std::condition_variable wake_;
  Queue inbox_;
  bool stopping_ = false;
  std::atomic<Index> load_{0};
  std::thread thread_;
};

}  // namespace tolka::decode
