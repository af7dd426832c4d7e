// Scores of a corpus of translations, from 0 to 100, as sacrebleu computes them by default.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace tolka::text {

// Cased BLEU over 13a words, with exponential smoothing.
class Bleu {
 public:
  static constexpr int kOrders = 4;

  // One line, with at least one reference.
  void add(std::string_view hypothesis, const std::vector<std::string>& references);

  double score() const;
  double unsmoothed_score() const { return matches_.back() > 0 ? score() : 0; }
  // In percent and smoothed, from single words up.
  std::array<double, kOrders> precisions() const;
  double brevity_penalty() const;
  Index hypothesis_words() const { return totals_[0]; }
  // Of the reference nearest in length to each hypothesis.
  Index reference_words() const { return reference_words_; }

 private:
  std::array<Index, kOrders> matches_{};
  std::array<Index, kOrders> totals_{};
  Index reference_words_ = 0;
};

// chrF with beta 2, over up to six characters, without white space or word n-grams.
class Chrf {
 public:
  // One line, with at least one reference. The one that suits it best counts.
  void add(std::string_view hypothesis, const std::vector<std::string>& references);

  double score() const;

 private:
  struct Counts {
    Index hypothesis = 0;
    Index reference = 0;
    Index matches = 0;
  };

  std::array<Counts, 6> orders_{};
};

// With one reference for each hypothesis.
double bleu(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references);
double chrf(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references);
// In percent, and without regard to case and punctuation. The cost is the square of a line's length.
double word_error_rate(const std::vector<std::string>& hypotheses,
                       const std::vector<std::string>& references);

}  // namespace tolka::text
