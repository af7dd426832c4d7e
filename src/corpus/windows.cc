#include "corpus/windows.h"

#include <algorithm>

#include "corpus/hashing.h"
#include "corpus/position.h"

namespace tolka::corpus {
namespace {

Example window(const TokenSource& source, Index length, Index index) {
  return {{}, source.read(index * length, length + 1), {}};
}

class WindowBatches : public Batches {
 public:
  WindowBatches(TokenSource source, uint64_t seed, Index length, Index sequences, Position start)
      : source_(std::move(source)),
        seed_(seed),
        length_(length),
        sequences_(sequences),
        size_(count_windows(source_, length)),
        position_(start) {
    require<OptionError>(sequences >= 1, "a batch must have at least 1 sequence, not {}", sequences);
    require(size_ > 0,
            "there are {} tokens to train on, but one sequence needs {}; give more text, or a shorter length",
            source_.size(), length + 1);
    check_position(start, size_);
  }

  std::optional<Batch> next() override {
    Batch batch;
    for (Index i = 0; i < sequences_; ++i) {
      const Permutation order(size_, mix(seed_, position_.epoch));
      batch.examples.push_back(window(source_, length_, order[position_.example]));
      position_ = following(position_, size_);
    }
    batch.next = position_;
    return batch;
  }

 private:
  TokenSource source_;
  uint64_t seed_;
  Index length_;
  Index sequences_;
  Index size_;
  Position position_;
};

}  // namespace

Index count_windows(const TokenSource& source, Index length) {
  require<OptionError>(length >= 1, "a sequence must have at least 1 token, not {}", length);
  return std::max<Index>(0, source.size() - 1) / length;
}

std::unique_ptr<Batches> window_batches(TokenSource source, uint64_t seed, Index length, Index sequences,
                                        Position start) {
  return std::make_unique<WindowBatches>(std::move(source), seed, length, sequences, start);
}

std::vector<Example> first_windows(const TokenSource& source, Index length, Index count) {
  require(source.size() >= 2, "there are {} tokens to validate on, but at least 2 are needed", source.size());
  length = std::min(length, source.size() - 1);
  count = std::min(count, count_windows(source, length));
  std::vector<Example> examples;
  for (Index i = 0; i < count; ++i) examples.push_back(window(source, length, i));
  return examples;
}

}  // namespace tolka::corpus
