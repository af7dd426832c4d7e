#include "corpus/prefetch.h"

#include <deque>

#include "core/thread_pool.h"

namespace tolka::corpus {
namespace {

class Prefetcher : public Batches {
 public:
  Prefetcher(std::unique_ptr<Batches> batches, Index examples_ahead, std::function<bool()> gives_up)
      : batches_(std::move(batches)),
        room_(examples_ahead),
        gives_up_(std::move(gives_up)),
        thread_(start_thread([this] { fill(); })) {}

  ~Prefetcher() override {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    batches_->interrupt();
    thread_.join();
  }

  std::optional<Batch> next() override {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, std::chrono::milliseconds(100),
                              [this] { return ended_ || !ready_.empty(); })) {
      if (gives_up_ && gives_up_()) return std::nullopt;
    }
    if (ready_.empty()) {
      if (error_) std::rethrow_exception(error_);
      return std::nullopt;
    }
    Batch batch = std::move(ready_.front());
    ready_.pop_front();
    room_ += static_cast<Index>(batch.examples.size());
    changed_.notify_all();
    return batch;
  }

 private:
  static constexpr size_t kAhead = 8;

  // Waits for room for another; false if none is wanted.
  bool hand_over(Batch batch) {
    std::unique_lock lock(mutex_);
    room_ -= static_cast<Index>(batch.examples.size());
    ready_.push_back(std::move(batch));
    changed_.notify_all();
    changed_.wait(lock, [this] { return stopping_ || ready_.size() < kAhead || room_ > 0; });
    return !stopping_;
  }

  void fill() {
    std::exception_ptr error;
    try {
      while (std::optional<Batch> batch = batches_->next()) {
        if (!hand_over(std::move(*batch))) break;
      }
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    ended_ = true;
    changed_.notify_all();
  }

  std::unique_ptr<Batches> batches_;
  Index room_;  // In examples.
  std::function<bool()> gives_up_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> ready_;
  bool ended_ = false;
  bool stopping_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Batches> prefetch(std::unique_ptr<Batches> batches, Index examples_ahead,
                                  std::function<bool()> gives_up) {
  return std::make_unique<Prefetcher>(std::move(batches), examples_ahead, std::move(gives_up));
}

}  // namespace tolka::corpus
