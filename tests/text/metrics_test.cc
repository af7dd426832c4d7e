// tests/cli/test_evaluate.py compares with sacrebleu. These are the cases that no file of lines can hold.

#include "text/metrics.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/scratch.h"
#include "text/metric_words.h"

namespace tolka::text {
namespace {

TEST(Metrics, ScoreAWholeCorpus) {
  // 5 of 6 words, 3 of 4 pairs, 2 of 3 triples and 1 of 2 quadruples match, and a word is missing.
  EXPECT_NEAR(bleu({"a b c d e", "f"}, {"a b c d x", "f g"}),
              100 * std::exp(-1.0 / 6) * std::pow(5.0 / 24, 0.25), 1e-9);
  // Precision is 1, and recall the mean of 2/3 and 1/2.
  EXPECT_NEAR(chrf({"a ü"}, {"aüc"}), 100 * 5 * (7.0 / 12) / (4 + 7.0 / 12), 1e-9);
  EXPECT_EQ(bleu({}, {}), 0);
  EXPECT_EQ(chrf({}, {}), 0);
  EXPECT_TRUE(testing::fails_with("1 hypotheses against 2", [] { bleu({"a"}, {"a", "b"}); }));
}

TEST(Metrics, JoinAWordThatALineEndBreaks) {
  EXPECT_EQ(words_13a("to-\nday is\n3.5-4.\xFF end-\n"),
            (std::vector<std::string>{"today", "is", "3.5", "-", "4", ".", "\xFF", "end-"}));
}

}  // namespace
}  // namespace tolka::text
