#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "serve/exchange.h"

namespace tolka::serve {

// Translated files that wait to be fetched. They are only ever in memory, and are dropped when their time is
// up.
class Downloads {
 public:
  struct File {
    std::string name;
    std::string type;
    std::string contents;
  };

  Downloads(std::chrono::seconds lifetime, Index max_bytes);
  Downloads(const Downloads&) = delete;
  Downloads& operator=(const Downloads&) = delete;
  ~Downloads();

  // Refuses, as too many, a file that would not fit beside the others.
  void check_room(size_t bytes) const;
  // Returns an id that cannot be guessed.
  std::string add(File file);
  // Null if there is none.
  std::shared_ptr<const File> find(const std::string& id) const;

 private:
  using Clock = std::chrono::steady_clock;

  void drop_in_time();

  std::chrono::seconds lifetime_;
  Index max_bytes_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::shared_ptr<const File>> files_;
  std::deque<std::pair<Clock::time_point, std::string>> deadlines_;  // With ids.
  Index bytes_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tolka::serve
