#include "text/metrics.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>

#include "core/error.h"
#include "text/metric_words.h"

namespace tolka::text {
namespace {

// Sorted, with repeats, so that the standard set operations clip counts.
using Grams = std::vector<std::u32string_view>;

Grams grams_of(std::u32string_view symbols, size_t size) {
  Grams grams;
  for (size_t start = 0; start + size <= symbols.size(); ++start)
    grams.push_back(symbols.substr(start, size));
  std::sort(grams.begin(), grams.end());
  return grams;
}

Index count_matches(const Grams& a, const Grams& b) {
  Grams both;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
  return static_cast<Index>(both.size());
}

double ratio(Index a, Index b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

template <typename Metric>
double corpus_score(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references) {
  require(hypotheses.size() == references.size(), "cannot score {} hypotheses against {} references",
          hypotheses.size(), references.size());
  Metric metric;
  for (size_t line = 0; line < hypotheses.size(); ++line) metric.add(hypotheses[line], {references[line]});
  return metric.score();
}

}  // namespace

void Bleu::add(std::string_view hypothesis, const std::vector<std::string>& references) {
  require(!references.empty(), "BLEU needs a reference for each hypothesis");
  std::unordered_map<std::string, char32_t> numbers;
  const auto number_words = [&](std::string_view line) {
    std::u32string symbols;
    for (const std::string& word : words_13a(line))
      symbols += numbers.emplace(word, numbers.size()).first->second;
    return symbols;
  };
  const std::u32string words = number_words(hypothesis);
  std::vector<std::u32string> targets(references.size());
  std::transform(references.begin(), references.end(), targets.begin(), number_words);

  const auto distance = [&](const std::u32string& target) {
    return std::pair(std::max(target.size(), words.size()) - std::min(target.size(), words.size()),
                     target.size());
  };
  const auto is_nearer = [&](const auto& a, const auto& b) { return distance(a) < distance(b); };
  reference_words_ += static_cast<Index>(std::min_element(targets.begin(), targets.end(), is_nearer)->size());

  for (int order = 0; order < kOrders; ++order) {
    Grams allowed;  // Each as often as the reference that has it most.
    for (const std::u32string& target : targets) {
      const Grams more = grams_of(target, order + 1);
      Grams all;
      std::set_union(allowed.begin(), allowed.end(), more.begin(), more.end(), std::back_inserter(all));
      allowed = std::move(all);
    }
    const Grams grams = grams_of(words, order + 1);
    totals_[order] += static_cast<Index>(grams.size());
    matches_[order] += count_matches(grams, allowed);
  }
}

std::array<double, Bleu::kOrders> Bleu::precisions() const {
  std::array<double, kOrders> precisions{};
  if (matches_[0] == 0) return precisions;
  Index divisor = 1;  // Orders without a match get half of one, then a quarter, and so on.
  for (int order = 0; order < kOrders && totals_[order] > 0; ++order) {
    if (matches_[order] == 0) divisor *= 2;
    precisions[order] = matches_[order] > 0 ? ratio(100 * matches_[order], totals_[order])
                                            : ratio(100, divisor * totals_[order]);
  }
  return precisions;
}

double Bleu::brevity_penalty() const {
  if (hypothesis_words() >= reference_words_) return 1;
  return hypothesis_words() == 0 ? 0 : std::exp(1 - ratio(reference_words_, hypothesis_words()));
}

double Bleu::score() const {
  double product = 1;
  for (const double precision : precisions()) product *= precision;
  return brevity_penalty() * std::pow(product, 1.0 / kOrders);
}

void Chrf::add(std::string_view hypothesis, const std::vector<std::string>& references) {
  require(!references.empty(), "chrF needs a reference for each hypothesis");
  const std::u32string characters = visible_characters(hypothesis);
  Chrf best;
  for (const std::string& reference : references) {
    const std::u32string target = visible_characters(reference);
    Chrf line;
    // An order for which the reference is too short does not count against the hypothesis.
    for (size_t order = 0; order < std::min(orders_.size(), target.size()); ++order) {
      const Grams ours = grams_of(characters, order + 1);
      const Grams theirs = grams_of(target, order + 1);
      line.orders_[order] = {static_cast<Index>(ours.size()), static_cast<Index>(theirs.size()),
                             count_matches(ours, theirs)};
    }
    if (&reference == references.data() || line.score() > best.score()) best = line;
  }
  for (size_t order = 0; order < orders_.size(); ++order) {
    orders_[order].hypothesis += best.orders_[order].hypothesis;
    orders_[order].reference += best.orders_[order].reference;
    orders_[order].matches += best.orders_[order].matches;
  }
}

double Chrf::score() const {
  constexpr double kBetaSquared = 4;
  double precision = 0;
  double recall = 0;
  int used = 0;
  for (const Counts& counts : orders_) {
    if (counts.hypothesis == 0 || counts.reference == 0) continue;
    precision += ratio(counts.matches, counts.hypothesis);
    recall += ratio(counts.matches, counts.reference);
    ++used;
  }
  if (precision == 0) return 0;
  precision /= used;
  recall /= used;
  return 100 * ((1 + kBetaSquared) * precision * recall / (kBetaSquared * precision + recall));
}

double bleu(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references) {
  return corpus_score<Bleu>(hypotheses, references);
}

double chrf(const std::vector<std::string>& hypotheses, const std::vector<std::string>& references) {
  return corpus_score<Chrf>(hypotheses, references);
}

}  // namespace tolka::text
