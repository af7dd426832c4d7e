#pragma once

#include "train/forward_backward.h"
#include "train/optimizer.h"

namespace tolka::train {

// Gathers the steps' figures between two reports.
class Meter {
 public:
  explicit Meter(double peak_flops) : peak_flops_(peak_flops) {}

  void add(const ForwardBackward::Totals& totals, const Update& update, double seconds);
  // Both cover the steps since reset().
  std::vector<std::pair<std::string, double>> figures() const;
  std::string line(Index step, Index steps) const;
  void reset() { recent_ = {}; }

 private:
  struct Span {
    Index steps = 0;
    Index skipped = 0;
    Index labels = 0;
    Index finite_labels = 0;
    double loss = 0;
    double flops = 0;
    double seconds = 0;
  };

  double loss() const { return recent_.loss / static_cast<double>(recent_.finite_labels); }
  double tokens_per_second() const { return static_cast<double>(recent_.labels) / recent_.seconds; }

  double peak_flops_;
  Span recent_;
  Update last_{};
};

}  // namespace tolka::train
