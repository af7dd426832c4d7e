// The statistics are, for each order, the n-grams of the hypothesis, those of the reference, and the matches.

#include "metrics/ngrams.h"
#include "metrics/string_metric.h"

namespace tolka::metrics {
namespace {

constexpr int kCharacterOrders = 6;

void add_orders(const Symbols& hypothesis, const Symbols& reference, int orders, Statistics& line) {
  int n = 0;
  for (const Index matches : count_matches(hypothesis, {reference}, orders)) {
    const Index theirs = count_ngrams(reference, ++n);
    // An order for which the reference is too short does not count against the hypothesis.
    const Index ours = theirs > 0 ? count_ngrams(hypothesis, n) : 0;
    line.insert(line.end(),
                {static_cast<double>(ours), static_cast<double>(theirs), static_cast<double>(matches)});
  }
}

}  // namespace

Statistics chrf_statistics(std::string_view hypothesis, const References& references, int word_orders) {
  const Symbols characters = visible_characters(hypothesis);
  Statistics best;
  for (const std::string& reference : references) {
    Statistics line;
    add_orders(characters, visible_characters(reference), kCharacterOrders, line);
    if (word_orders > 0) {
      const std::vector<Symbols> words =
          number_words({spaced_for_chrf(hypothesis), spaced_for_chrf(reference)});
      add_orders(words[0], words[1], word_orders, line);
    }
    if (best.empty() || chrf_score(line) > chrf_score(best)) best = std::move(line);
  }
  return best;
}

double chrf_score(const Statistics& sums) {
  constexpr double kBetaSquared = 4;
  double precision = 0;
  double recall = 0;
  int used = 0;
  for (size_t i = 0; i < sums.size(); i += 3) {
    if (sums[i] == 0 || sums[i + 1] == 0) continue;
    precision += sums[i + 2] / sums[i];
    recall += sums[i + 2] / sums[i + 1];
    ++used;
  }
  if (precision == 0) return 0;
  precision /= used;
  recall /= used;
  return 100 * ((1 + kBetaSquared) * precision * recall / (kBetaSquared * precision + recall));
}

}  // namespace tolka::metrics
