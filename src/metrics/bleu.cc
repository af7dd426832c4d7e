// The statistics are the references' length, and then the n-grams and the matches of each order.

#include <algorithm>
#include <cmath>

#include "metrics/ngrams.h"
#include "metrics/string_metric.h"

namespace tolka::metrics {

Statistics Bleu::statistics(std::string_view hypothesis, const References& references,
                            const Tokenization& tokenization) {
  std::vector<std::string> spaced;
  spaced.push_back(tokenization.spaced(hypothesis));
  for (const std::string& reference : references) spaced.push_back(tokenization.spaced(reference));
  const std::vector<Symbols> texts = number_words(spaced);
  const Symbols& words = texts.front();
  const std::vector<std::u32string_view> targets(texts.begin() + 1, texts.end());

  const auto distance = [&](std::u32string_view target) {
    return std::pair(std::max(target.size(), words.size()) - std::min(target.size(), words.size()),
                     target.size());
  };
  const auto is_nearer = [&](const auto& a, const auto& b) { return distance(a) < distance(b); };
  Statistics line{static_cast<double>(std::min_element(targets.begin(), targets.end(), is_nearer)->size())};
  int n = 0;
  for (const Index matches : count_matches(words, targets, kOrders))
    line.insert(line.end(), {static_cast<double>(count_ngrams(words, ++n)), static_cast<double>(matches)});
  return line;
}

Bleu::Bleu(const Statistics& sums) : hypothesis_words(sums.at(1)), reference_words(sums[0]) {
  if (hypothesis_words < reference_words)
    brevity_penalty = hypothesis_words == 0 ? 0 : std::exp(1 - reference_words / hypothesis_words);
  is_smoothed = sums.back() == 0;
  double credit = 1;  // Orders without a match get half of one, then a quarter, and so on.
  for (int order = 0; order < kOrders && sums[2] > 0 && sums[1 + 2 * order] > 0; ++order) {
    const double matches = sums[2 + 2 * order];
    if (matches == 0) credit /= 2;
    precisions[order] = 100 * (matches > 0 ? matches : credit) / sums[1 + 2 * order];
  }
}

double Bleu::score(bool is_of_line) const {
  const int orders =
      is_of_line ? static_cast<int>(std::clamp<double>(hypothesis_words, 1, kOrders)) : kOrders;
  double product = 1;
  for (int order = 0; order < orders; ++order) product *= precisions[order];
  return brevity_penalty * std::pow(product, 1.0 / orders);
}

}  // namespace tolka::metrics
