// The metrics that compare strings, as sacreBLEU computes them by default. Each gives a line some statistics,
// whose sums over any set of lines give that set's score.
#pragma once

#include <array>

#include "metrics/words.h"

namespace tolka::metrics {

using Statistics = std::vector<double>;
using References = std::vector<std::string>;  // Of one line: at least one.

// Cased, with exponential smoothing.
struct Bleu {
  static constexpr int kOrders = 4;

  static Statistics statistics(std::string_view hypothesis, const References& references,
                               const Tokenization& tokenization);
  explicit Bleu(const Statistics& sums);

  // A single line's score leaves out the orders that it is too short for.
  double score(bool is_of_line = false) const;

  std::array<double, kOrders> precisions{};  // In percent, from single words up.
  bool is_smoothed = false;                  // Some order has no match.
  double brevity_penalty = 1;
  double hypothesis_words = 0;
  double reference_words = 0;  // Of the reference nearest in length to each hypothesis.
};

// With beta 2, over up to six characters without white space, and `word_orders` words: 2 for chrF++. The
// reference that suits the hypothesis best counts.
Statistics chrf_statistics(std::string_view hypothesis, const References& references, int word_orders = 0);
double chrf_score(const Statistics& sums);

// A line may cost a thousand edit distances, so one with more words is refused.
constexpr size_t kMaxTerWords = 10000;
// The edits to the nearest reference, and the references' mean length.
Statistics ter_statistics(std::string_view hypothesis, const References& references, bool is_asian);
double ter_score(const Statistics& sums);

// `sums` may be empty.
inline void add(const Statistics& line, Statistics& sums) {
  sums.resize(line.size());
  for (size_t i = 0; i < line.size(); ++i) sums[i] += line[i];
}

// In percent, and without regard to case and punctuation. The cost is the square of a line's length.
double word_error_rate(const std::vector<std::string>& hypotheses,
                       const std::vector<std::string>& references);

}  // namespace tolka::metrics
