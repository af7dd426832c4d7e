#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tolka::api {

// Ends a text that comes piece by piece before the first of some texts, none of which is empty.
class StopTexts {
 public:
  explicit StopTexts(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  bool has_stopped() const { return has_stopped_; }

  // Gives what can no longer be part of a stop text.
  std::string add(std::string_view piece) {
    held_ += piece;
    size_t found = std::string::npos;
    size_t open = held_.size();  // From here on, it may be the start of one.
    for (const std::string& stop : stops_) {
      found = std::min(found, held_.find(stop));
      for (size_t start = held_.size() - std::min(held_.size(), stop.size()); start < open; ++start) {
        if (stop.compare(0, held_.size() - start, held_, start) == 0) open = start;
      }
    }
    has_stopped_ = found != std::string::npos;
    std::string settled = held_.substr(0, has_stopped_ ? found : open);
    held_.erase(0, has_stopped_ ? held_.size() : open);
    return settled;
  }

  // At the end of the text.
  std::string rest() { return std::exchange(held_, ""); }

 private:
  std::vector<std::string> stops_;
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace tolka::api
