#include "corpus/pair_stream.h"

#include <deque>
#include <mutex>

#include "corpus/hashing.h"
#include "corpus/scratch_file.h"

namespace tolka::corpus {
namespace {

class PairsInOrder : public PairStream {
 public:
  explicit PairsInOrder(ParallelFiles files)
      : files_(std::move(files)),
        reader_(std::make_unique<PairReader>(files_)),
        repeats_(reader_->is_repeatable()) {}

  bool repeats() const override { return repeats_; }

  void seek(Index /*epoch*/, Index lines) override {
    if (!repeats_) return;
    {
      const std::lock_guard lock(mutex_);
      if (interrupted_) return;
      reader_ = std::make_unique<PairReader>(files_);
    }
    for (TextPair pair; lines > 0 && reader_->next(pair);) --lines;
  }

  bool next(TextPair& pair) override { return reader_->next(pair); }

  void interrupt() override {
    const std::lock_guard lock(mutex_);
    interrupted_ = true;
    reader_->interrupt();
  }

 private:
  ParallelFiles files_;
  std::unique_ptr<PairReader> reader_;
  bool repeats_;
  std::mutex mutex_;  // Guards the flag, and the replacing of the reader.
  bool interrupted_ = false;
};

class ShuffledPairs : public PairStream {
 public:
  ShuffledPairs(const ParallelFiles& files, uint64_t seed, const Path& work_folder)
      : seed_(seed), copy_(work_folder) {
    PairReader reader(files);
    for (TextPair pair; reader.next(pair); record_.clear()) {
      pack_pair(pair, record_);
      copy_.append(record_);
      starts_.push_back(copy_.size());
    }
    copy_.flush();
  }

  bool repeats() const override { return true; }

  void seek(Index epoch, Index lines) override {
    order_ = Permutation(size(), mix(seed_, epoch));
    place_ = lines;
  }

  bool next(TextPair& pair) override {
    if (place_ >= size()) return false;
    const Index index = order_[place_++];
    record_.resize(starts_[index + 1] - starts_[index]);
    copy_.read(starts_[index], static_cast<Index>(record_.size()), record_.data());
    const char* at = record_.data();
    unpack_pair(at, pair);
    return true;
  }

 private:
  Index size() const { return static_cast<Index>(starts_.size()) - 1; }

  uint64_t seed_;
  ScratchFile copy_;
  std::deque<Index> starts_{0};
  std::string record_;
  Permutation order_{0, 0};
  Index place_ = 0;
};

}  // namespace

std::unique_ptr<PairStream> pairs_in_order(const ParallelFiles& files) {
  return std::make_unique<PairsInOrder>(files);
}

std::unique_ptr<PairStream> shuffled_pairs(const ParallelFiles& files, uint64_t seed,
                                           const Path& work_folder) {
  return std::make_unique<ShuffledPairs>(files, seed, work_folder);
}

}  // namespace tolka::corpus
