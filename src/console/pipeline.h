#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>

#include "core/thread_pool.h"

namespace tolka::cli {

// Starts work on one thread and hands over the results on another, in order, with a bounded amount between.
// Reading therefore never holds up an answer, and memory does not grow with the input.
template <typename Result>
class Pipeline {
 public:
  struct Item {
    std::future<Result> result;
    Index bytes = 0;                 // Of its input.
    std::optional<double> fraction;  // Of all input, up to here.
  };

  // `produce` returns the next item, or nothing at the end. `interrupt` makes a blocked `produce` return.
  Pipeline(size_t max_items, std::function<std::optional<Item>()> produce, std::function<void()> interrupt)
      : max_items_(max_items),
        produce_(std::move(produce)),
        interrupt_(std::move(interrupt)),
        thread_(start_thread([this] { fill(); })) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  ~Pipeline() {
    {
      const std::lock_guard lock(mutex_);
      cancelled_ = true;
    }
    has_room_.notify_one();
    interrupt_();
    thread_.join();
  }

  // Whether next() and its result are there with no waiting.
  bool ready() {
    const std::lock_guard lock(mutex_);
    return !items_.empty() &&
           items_.front().result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  // Nothing at the end. What `produce` threw comes after the items before it.
  std::optional<Item> next() {
    std::unique_lock lock(mutex_);
    has_items_.wait(lock, [this] { return ended_ || !items_.empty(); });
    if (items_.empty()) {
      if (error_) std::rethrow_exception(error_);
      return std::nullopt;
    }
    Item item = std::move(items_.front());
    items_.pop_front();
    bytes_ -= item.bytes;
    if (has_drained()) has_room_.notify_one();
    return item;
  }

 private:
  static constexpr Index kMaxBytes = 8 << 20;

  // The producer is woken for many items at a time, since each wake-up may take a core from the engine.
  bool has_drained() const { return items_.size() <= max_items_ * 3 / 4 && bytes_ < kMaxBytes; }

  void fill() {
    std::exception_ptr error;
    try {
      while (std::optional<Item> item = produce_()) {
        std::unique_lock lock(mutex_);
        bytes_ += item->bytes;
        items_.push_back(std::move(*item));
        has_items_.notify_one();
        if (items_.size() >= max_items_ || bytes_ >= kMaxBytes) {
          has_room_.wait(lock, [this] { return cancelled_ || has_drained(); });
        }
        if (cancelled_) break;
      }
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    ended_ = true;
    has_items_.notify_one();
  }

  size_t max_items_;
  std::function<std::optional<Item>()> produce_;
  std::function<void()> interrupt_;
  std::mutex mutex_;
  std::condition_variable has_items_;
  std::condition_variable has_room_;
  std::deque<Item> items_;
  Index bytes_ = 0;
  bool ended_ = false;
  bool cancelled_ = false;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace tolka::cli
