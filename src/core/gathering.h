#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <vector>

namespace tolka {

// Calls start(i), which gives a future, for each of `count` items, with at most `window` under way.
template <typename Start>
class Gathering {
 public:
  using Clock = std::chrono::steady_clock;
  using Future = std::invoke_result_t<Start, size_t>;

  Gathering(size_t count, size_t window, const Start& start) : count_(count), window_(window), start_(start) {
    results.reserve(count);
  }

  // True once all results are there.
  bool work_until(Clock::time_point deadline) {
    while (results.size() < count_ && Clock::now() < deadline) {
      const size_t next = results.size() + futures_.size();
      if (next < count_ && futures_.size() < window_) {
        futures_.push_back(start_(next));
      } else if (futures_.front().wait_until(deadline) != std::future_status::timeout) {
        results.push_back(futures_.front().get());
        futures_.pop_front();
      }
    }
    return results.size() == count_;
  }

  std::vector<decltype(std::declval<Future>().get())> results;

 private:
  size_t count_;
  size_t window_;
  const Start& start_;
  std::deque<Future> futures_;
};

}  // namespace tolka
