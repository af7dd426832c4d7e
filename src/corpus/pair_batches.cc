// An epoch is shuffled twice: the blocks of the whole corpus are dealt at random into pools, and the examples
// of each pool are permuted. Only one pool is in memory. Reading by blocks keeps a corpus larger than memory
// from costing a disk access for each example, and thousands of blocks make each pool a fair sample of the
// corpus.
#include "corpus/pair_batches.h"

#include <algorithm>

#include "corpus/hashing.h"
#include "corpus/position.h"

namespace tolka::corpus {
namespace {

constexpr Index kBlockExamples = ExampleStore::kBlockExamples;

Index blocks_per_pool(const ExampleCounts& counts) {
  constexpr Index kPoolTokens = 16 << 20;
  const Index block_tokens = ceil_div(counts.source_tokens + counts.labels, counts.examples) * kBlockExamples;
  return std::clamp<Index>(kPoolTokens / block_tokens, 256, 4096);
}

class PairBatches : public Batches {
 public:
  PairBatches(std::shared_ptr<const ExampleStore> pairs, uint64_t seed, Index labels, Position start)
      : pairs_(std::move(pairs)),
        seed_(seed),
        max_labels_(labels),
        size_(pairs_->counts().examples),
        full_blocks_(size_ / kBlockExamples),
        pools_(std::max<Index>(1, ceil_div(full_blocks_, blocks_per_pool(pairs_->counts())))),
        position_(start) {
    require<OptionError>(labels >= 1, "a batch must have at least 1 target token, not {}", labels);
    check_position(start, size_);
  }

  std::optional<Batch> next() override {
    Batch batch;
    Index labels = 0;
    Index source_tokens = 0;
    while (true) {
      Example example = current();
      labels += static_cast<Index>(example.target.size()) - 1;
      source_tokens += static_cast<Index>(example.source.size());
      if (!batch.examples.empty() && (labels > max_labels_ || ceil_div(source_tokens, 2) > max_labels_))
        break;
      batch.examples.push_back(std::move(example));
      position_ = following(position_, size_);
    }
    batch.next = position_;
    return batch;
  }

 private:
  Example current() {
    if (position_.epoch != pool_start_.epoch || position_.example >= pool_start_.example + pool_.size()) {
      load_pool();
    }
    return pool_[order_[position_.example - pool_start_.example]];
  }

  // Pools share the full blocks evenly, and the last pool also gets the short block, if there is one.
  void load_pool() {
    const Index place = position_.example / kBlockExamples;
    const Index pool = place >= full_blocks_ ? pools_ - 1 : ((place + 1) * pools_ - 1) / full_blocks_;
    const Index first = full_blocks_ * pool / pools_;
    const Index last = full_blocks_ * (pool + 1) / pools_;
    const uint64_t key = mix(seed_, position_.epoch);
    const Permutation deal(full_blocks_, mix(key, 0));
    std::vector<Index> blocks;
    for (Index i = first; i < last; ++i) blocks.push_back(deal[i]);
    if (pool == pools_ - 1 && size_ % kBlockExamples != 0) blocks.push_back(full_blocks_);
    std::sort(blocks.begin(), blocks.end());

    pairs_->read(blocks, pool_);
    pool_start_ = {position_.epoch, first * kBlockExamples};
    order_ = Permutation(pool_.size(), mix(key, pool + 1));
  }

  std::shared_ptr<const ExampleStore> pairs_;
  uint64_t seed_;
  Index max_labels_;
  Index size_;
  Index full_blocks_;
  Index pools_;
  Position position_;
  ExampleStore::Examples pool_;
  Position pool_start_;
  Permutation order_{0, 0};
};

}  // namespace

std::unique_ptr<Batches> pair_batches(std::shared_ptr<const ExampleStore> pairs, uint64_t seed, Index labels,
                                      Position start) {
  return std::make_unique<PairBatches>(std::move(pairs), seed, labels, start);
}

}  // namespace tolka::corpus
