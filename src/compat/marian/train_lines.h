#pragma once

#include "compat/marian/settings.h"
#include "train/loop.h"

namespace tolka::compat::marian {

// Gathers the updates' figures between the lines of Marian's log.
class CostLines {
 public:
  explicit CostLines(const Settings& settings);

  // Starts the clock.
  void begin() { span_ = {}; }
  // The line that is due after this step, or an empty one.
  std::string add(const train::Step& step, const train::Loop& loop);

 private:
  enum class Cost { kSum, kBySentence, kByLabel, kPerplexity };

  struct Span {
    double loss = 0;
    double count = 0;  // The labels, and the links times their weight.
    Index labels = 0;
    Index sentences = 0;
    Index updates = 0;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  };

  std::string cost_text(const train::Step& step, Index all_labels) const;

  Cost cost_;
  train::Amount every_;
  Index first_updates_;
  bool shows_counts_;
  bool shows_rate_;
  Index window_;
  Span span_;
  Index norms_ = 0;
  double mean_norm_ = 0;
};

// The line after "[valid] ". `epoch` counts from 1.
std::string validation_line(Index epoch, Index update, const std::string& metric, double score,
                            const train::Standing& standing);

}  // namespace tolka::compat::marian
