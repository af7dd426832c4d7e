#pragma once

#include "tolka/evaluator.h"

namespace tolka::api {

// The HTML report of an evaluation. It keeps only the lines that it will show.
class Comparison {
 public:
  explicit Comparison(const std::vector<Evaluation::Metric>& metrics);

  // With its scores by system and metric.
  void add(const TestLine& line, const std::vector<std::vector<double>>& scores);
  std::string html(const Evaluation& evaluation) const;

 private:
  struct Shown {
    std::int64_t number;
    double interest;
    TestLine line;
    std::vector<double> scores;  // By system.
  };

  std::string html_of(const Shown& shown, const Evaluation& evaluation) const;

  size_t metric_ = 0;  // That chooses the lines.
  bool lower_is_better_;
  std::int64_t lines_ = 0;
  std::vector<Shown> shown_;  // The most interesting first.
};

// With any interval, as in "40.18 ± 1.72".
std::string text_of(const Evaluation::Score& score, const Evaluation::Metric& metric);

}  // namespace tolka::api
