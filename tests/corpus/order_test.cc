#include <algorithm>
#include <numeric>
#include <set>

#include "corpus/fixtures.h"
#include "corpus/hashing.h"
#include "corpus/pair_batches.h"
#include "corpus/prefetch.h"
#include "corpus/tokenized_pairs.h"

namespace tolka::corpus {
namespace {

using testing::fails_with;

// Pair i has the source i, and from 1 to 7 target tokens before the end.
std::shared_ptr<const TokenizedPairs> numbered_pairs(int count, int threads = 2) {
  const testing::ScratchFolder folder;
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format("{}\t{}\n", i, std::string("1 2 3 4 5 6 7", 1 + i % 7 * 2));
  const ParallelCorpus corpus({"", "", folder.write("pairs", text), "", ""}, {folder.path(), 0, 0});
  const NumberTokenizer tokenizer(count);
  return std::make_shared<TokenizedPairs>(corpus, tokenizer, tokenizer, PairFormat{}, folder.path(), threads);
}

Ids numbers_of(Batches& batches, size_t count) {
  Ids numbers;
  for (const Example& example : take_examples(batches, count)) numbers.push_back(example.source[0]);
  return numbers;
}

bool has_each_number_once(Ids numbers) {
  std::sort(numbers.begin(), numbers.end());
  Ids expected(numbers.size());
  std::iota(expected.begin(), expected.end(), 0);
  return numbers == expected;
}

TEST(Permutation, VisitsEachPlaceOnce) {
  for (const int size : {1, 2, 3, 255, 256, 257, 5000}) {
    const Permutation order(size, 7);
    Ids values;
    for (int i = 0; i < size; ++i) values.push_back(static_cast<int>(order[i]));
    EXPECT_TRUE(has_each_number_once(values)) << size;
  }
}

TEST(Permutation, FavoursNoPlace) {
  std::vector<int> counts(25);
  for (uint64_t key = 0; key < 5000; ++key) {
    for (int i = 0; i < 5; ++i) ++counts[i * 5 + Permutation(5, key)[i]];
  }
  for (const int count : counts) EXPECT_NEAR(count, 1000, 120);  // Four standard deviations.
}

TEST(PairBatches, GiveEachExampleOnceAnEpoch) {
  for (const int size : {1, 31, 32, 33, 1000}) {
    const Ids numbers = numbers_of(*pair_batches(numbered_pairs(size), 1, 50), 2 * size);
    EXPECT_TRUE(has_each_number_once({numbers.begin(), numbers.begin() + size})) << size;
    EXPECT_TRUE(has_each_number_once({numbers.begin() + size, numbers.end()})) << size;
  }
}

TEST(PairBatches, AreFullButWithinTheLimit) {
  const auto pairs = numbered_pairs(100);
  const auto batches = pair_batches(pairs, 1, 40);
  Index before = 40;
  for (int i = 0; i < 50; ++i) {
    const Batch batch = batches->next().value();
    EXPECT_GT(before + batch.examples[0].target.size() - 1, 40U);
    before = 0;
    for (const Example& example : batch.examples) before += static_cast<Index>(example.target.size()) - 1;
    EXPECT_LE(before, 40);
  }
  EXPECT_EQ(pair_batches(pairs, 1, 1)->next()->examples.size(), 1U);
}

TEST(PairBatches, OrderDependsOnlyOnCorpusAndSeed) {
  const auto pairs = numbered_pairs(5000);
  const Ids order = numbers_of(*pair_batches(pairs, 1, 50), 6000);
  EXPECT_EQ(order, numbers_of(*pair_batches(numbered_pairs(5000, 1), 1, 999), 6000));
  EXPECT_NE(order, numbers_of(*pair_batches(pairs, 2, 50), 6000));
  // Checkpoints that users hold count on this very order.
  EXPECT_EQ(Ids(order.begin(), order.begin() + 4), (Ids{2263, 4771, 2293, 1713}));
}

TEST(PairBatches, MixAndResumeACorpusOfSeveralPools) {
  constexpr int kSize = 140'007;
  const auto pairs = numbered_pairs(kSize);
  const auto batches = pair_batches(pairs, 3, 5000);
  Ids numbers;
  Position position;
  for (int step = 0; numbers.size() < 2 * size_t{kSize}; ++step) {
    const Batch batch = batches->next().value();
    if (step % 10 == 9 || batch.next.epoch > position.epoch) {
      EXPECT_TRUE(pair_batches(pairs, 3, 5000, position)->next() == batch) << step;
    }
    position = batch.next;
    // Each quarter of the corpus has its share of a batch of 1,000, within five standard deviations.
    std::vector<double> shares(4);
    for (const Example& example : batch.examples) {
      numbers.push_back(example.source[0]);
      shares[example.source[0] * 4 / kSize] += 1 / static_cast<double>(batch.examples.size());
    }
    for (const double share : shares) EXPECT_NEAR(share, 0.25, 0.08) << step;
  }
  const Ids first(numbers.begin(), numbers.begin() + kSize);
  const Ids second(numbers.begin() + kSize, numbers.begin() + 2 * kSize);
  EXPECT_TRUE(has_each_number_once(first));
  EXPECT_TRUE(has_each_number_once(second));
  // Epochs share no more of their first tenths than chance would have it.
  const std::set<int> early(first.begin(), first.begin() + kSize / 10);
  const auto is_early = [&](int number) { return early.count(number) > 0; };
  EXPECT_NEAR(std::count_if(second.begin(), second.begin() + kSize / 10, is_early), kSize / 100.0, 200);
}

TEST(PairBatches, RefuseAPositionOutsideTheEpoch) {
  EXPECT_TRUE(fails_with("an epoch has 10 examples", [] {
    pair_batches(numbered_pairs(10), 1, 50, {0, 10});
  }));
}

class Countdown : public Batches {
 public:
  Countdown(Index count, bool fails) : left_(count), fails_(fails) {}

  std::optional<Batch> next() override {
    if (left_ > 0) return Batch{{}, {0, left_--}};
    require(!fails_, "the disk is gone");
    return std::nullopt;
  }

 private:
  Index left_;
  bool fails_;
};

TEST(Prefetch, KeepsBatchesAndErrorsInOrder) {
  const auto batches = prefetch(std::make_unique<Countdown>(100, true));
  for (Index left = 100; left > 0; --left) EXPECT_EQ(batches->next()->next.example, left);
  EXPECT_TRUE(fails_with("the disk is gone", [&] { batches->next(); }));
}

TEST(Prefetch, EndsWithItsSourceOrItsOwner) {
  const auto batches = prefetch(std::make_unique<Countdown>(1, false));
  EXPECT_TRUE(batches->next());
  EXPECT_FALSE(batches->next());
  EXPECT_TRUE(prefetch(std::make_unique<Countdown>(Index{1} << 60, false))->next());
}

}  // namespace
}  // namespace tolka::corpus
