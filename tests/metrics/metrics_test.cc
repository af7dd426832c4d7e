// tests/cli/test_evaluate.py compares with sacreBLEU. These are the cases that no file of lines can hold.

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>

#include "metrics/ngrams.h"
#include "metrics/string_metric.h"

namespace tolka::metrics {
namespace {

TEST(Metrics, ScoreAWholeCorpus) {
  Statistics sums;
  add(Bleu::statistics("a b c d e", {"a b c d x"}, tokenization_named("13a")), sums);
  add(Bleu::statistics("f", {"f g"}, tokenization_named("13a")), sums);
  // 5 of 6 words, 3 of 4 pairs, 2 of 3 triples and 1 of 2 quadruples match, and a word is missing.
  EXPECT_NEAR(Bleu(sums).score(), 100 * std::exp(-1.0 / 6) * std::pow(5.0 / 24, 0.25), 1e-9);
  // Precision is 1, and recall the mean of 2/3 and 1/2.
  EXPECT_NEAR(chrf_score(chrf_statistics("a ü", {"aüc"})), 100 * 5 * (7.0 / 12) / (4 + 7.0 / 12), 1e-9);
}

TEST(Metrics, JoinAWordThatALineEndBreaks) {
  const std::string spaced = tokenization_named("13a").spaced("to-\nday is\n3.5-4.\xFF end-\n");
  EXPECT_EQ(split_words(spaced),
            (std::vector<std::string_view>{"today", "is", "3.5", "-", "4", ".", "\xFF", "end-"}));
}

TEST(Metrics, MatchesAreThoseOfPlainCountingInLongLinesToo) {
  for (const size_t length : {0, 5, 300, 50000}) {
    std::mt19937 random(length);
    std::array<Symbols, 3> texts;
    for (Symbols& text : texts) {
      for (size_t i = random() % 3; i < length; ++i)
        text += static_cast<char32_t>(random() % (length < 1000 ? 3 : 17));
    }
    const std::vector<Index> found = count_matches(texts[0], {texts[1], texts[2]}, 6);
    for (size_t n = 1; n <= found.size(); ++n) {
      std::map<Symbols, std::array<Index, 3>> counts;
      for (size_t i = 0; i < texts.size(); ++i) {
        for (size_t at = 0; at + n <= texts[i].size(); ++at) ++counts[texts[i].substr(at, n)][i];
      }
      Index matches = 0;
      for (const auto& [ngram, own] : counts) matches += std::min(own[0], std::max(own[1], own[2]));
      EXPECT_EQ(found[n - 1], matches) << length << " " << n;
    }
  }
}

}  // namespace
}  // namespace tolka::metrics
