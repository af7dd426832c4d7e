#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "hub/progress.h"
#include "tolka/load_options.h"

namespace tolka::cli {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// All that a command says beside its results, on standard error. For one thread.
class Status {
 public:
  explicit Status(bool quiet);
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  ~Status() { clear(); }

  // Left out under --quiet.
  void note(const std::string& text);
  // Never left out.
  void say(const std::string& text);

  hub::Progress on_download();
  void follow_downloads(LoadOptions& options);
  // Whether a progress bar should be drawn now: on a terminal, a few times a second, once work has lasted.
  bool wants_progress() const { return shows_progress_ && Clock::now() >= next_drawing_; }
  void progress(std::optional<double> fraction, const std::string& text);
  void clear();

 private:
  void download(const std::string& file, Index received, Index total);

  bool quiet_;
  bool shows_progress_;
  bool drawn_ = false;
  Clock::time_point next_drawing_;
  std::string downloading_;
};

}  // namespace tolka::cli
