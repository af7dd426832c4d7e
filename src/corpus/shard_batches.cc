#include "corpus/shard_batches.h"

#include <numeric>
#include <random>

#include "core/error.h"

namespace tolka::corpus {
namespace {

class ShardBatches : public Batches {
 public:
  ShardBatches(std::vector<Shard> shards, const SampleRules& rules, Position start)
      : shards_(std::move(shards)),
        rules_(rules),
        random_(rules.seed.value_or(0)),
        shard_order_(shards_.size()),
        next_shard_(shards_.size()) {
    for (const Shard& shard : shards_) {
      require(shard.size() > sample_tokens(),
              "{} has {} tokens, but {} sequences of {} need {}; take fewer or shorter ones",
              shard.path().string(), shard.size(), rules.sequences, rules.length, sample_tokens() + 1);
    }
    std::iota(shard_order_.begin(), shard_order_.end(), 0);
    while (taken_ < start.example) take();
  }

  std::optional<Batch> next() override {
    Batch batch;
    for (Index i = 0; i < rules_.samples; ++i) {
      const Index sample = take();
      const std::vector<int> tokens = shard().read(sample * sample_tokens(), sample_tokens() + 1);
      for (auto first = tokens.begin(); first + 1 != tokens.end(); first += rules_.length)
        batch.examples.push_back({{}, {first, first + rules_.length + 1}, {}});
    }
    batch.next.example = taken_;
    return batch;
  }

 private:
  Index sample_tokens() const { return rules_.sequences * rules_.length; }
  const Shard& shard() const { return shards_[shard_order_[next_shard_ - 1]]; }

  void shuffle(std::vector<int>& order) {
    for (size_t count = order.size(); rules_.seed && count > 1; --count)
      std::swap(order[count - 1], order[random_() % count]);
  }

  // The next sample, which lies in shard().
  Index take() {
    if (next_sample_ == sample_order_.size()) {
      if (next_shard_ == shards_.size()) {
        shuffle(shard_order_);
        next_shard_ = 0;
      }
      ++next_shard_;
      sample_order_.resize((shard().size() - 1) / sample_tokens());
      std::iota(sample_order_.begin(), sample_order_.end(), 0);
      shuffle(sample_order_);
      next_sample_ = 0;
    }
    ++taken_;
    return sample_order_[next_sample_++];
  }

  std::vector<Shard> shards_;
  SampleRules rules_;
  std::mt19937 random_;
  std::vector<int> shard_order_;
  std::vector<int> sample_order_;
  size_t next_shard_;
  size_t next_sample_ = 0;
  Index taken_ = 0;
};

}  // namespace

std::unique_ptr<Batches> shard_batches(std::vector<Shard> shards, const SampleRules& rules, Position start) {
  return std::make_unique<ShardBatches>(std::move(shards), rules, start);
}

}  // namespace tolka::corpus
