#include "corpus/sorted_batches.h"

#include <fstream>
#include <set>

#include "corpus/fixtures.h"

namespace tolka::corpus {
namespace {

// Pair i is i alone, and i from 1 to 5 times. Every fifth is too long, and so is the last.
class Sorted : public ::testing::Test {
 protected:
  Sorted() {
    files.tsv = folder.path() / "pairs";
    std::ofstream file(files.tsv);
    for (int i = 1; i <= 999; ++i) {
      file << i << '\t';
      for (int k = 0; k <= i % 5; ++k) file << i << ' ';
      file << '\n';
    }
    rules.buffered = 400;
    rules.examples = 70;
    rules.threads = 1;
  }

  std::unique_ptr<Batches> open(bool shuffled, Position start = {}) const {
    PairEncoder::Options options;
    options.sides[0].tokenizer = options.sides[1].tokenizer = std::make_shared<NumberTokenizer>();
    options.format.max_length = 5;
    return sorted_batches(shuffled ? shuffled_pairs(files, 1, folder.path()) : pairs_in_order(files),
                          std::make_shared<PairEncoder>(options), rules, start);
  }

  static std::vector<Batch> take_epoch(Batches& batches) {
    std::vector<Batch> epoch;
    do {
      epoch.push_back(batches.next().value());
    } while (epoch.back().next.example != 0);
    return epoch;
  }

  testing::ScratchFolder folder;
  ParallelFiles files;
  BatchRules rules;
};

TEST_F(Sorted, AnEpochHasEachPairOnceAndKnowsItsEnd) {
  for (const bool shuffled : {false, true}) {
    rules.shuffles = shuffled;
    const auto batches = open(shuffled);
    const std::vector<Batch> first = take_epoch(*batches);
    std::set<int> seen;
    for (const Batch& batch : first) {
      for (const Example& example : batch.examples) EXPECT_TRUE(seen.insert(example.source[0]).second);
    }
    EXPECT_EQ(seen.size(), 799U);
    EXPECT_EQ(first.size(), 13U);
    EXPECT_EQ(first.back().next.epoch, 1);
    EXPECT_EQ(first[0].examples == take_epoch(*batches)[0].examples, !shuffled);
  }
  rules.buffered = 998;
  EXPECT_EQ(take_epoch(*open(false)).back().next.epoch, 1);
}

TEST_F(Sorted, GoesOnFromEveryPositionWithAnyThreads) {
  rules.shuffles = true;
  for (const bool shuffled : {false, true}) {
    rules.threads = 1;
    const auto batches = open(shuffled);
    rules.threads = 3;
    Position position;
    for (int i = 0; i < 26; ++i) {
      const Batch batch = batches->next().value();
      EXPECT_TRUE(open(shuffled, position)->next().value() == batch) << i;
      position = batch.next;
    }
    EXPECT_EQ(open(shuffled, {3, 5000, 5000, 7})->next().value().next.epoch, 4);
  }
}

TEST_F(Sorted, CutsTheLongestFirstByEachRule) {
  EXPECT_EQ(open(false)->next().value().examples.back().target.size(), 6U);
  rules.source_tokens = 10;
  EXPECT_EQ(open(false)->next().value().examples.size(), 6U);
  rules.padded_tokens = 24;
  const std::vector<Batch> epoch = take_epoch(*open(false));
  EXPECT_EQ(epoch.front().examples.size(), 4U);
  EXPECT_EQ(epoch[epoch.size() - 2].examples.size(), 12U);
}

}  // namespace
}  // namespace tolka::corpus
