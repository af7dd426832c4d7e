#include "corpus/sorted_batches.h"

#include <algorithm>
#include <deque>
#include <queue>
#include <utility>

#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/ordered_workers.h"

namespace tolka::corpus {
namespace {

using Examples = std::vector<Example>;

// The longest first. Marian draws them from a heap too, so that even its ties come in this order.
std::vector<size_t> sorted_order(const Examples& examples, BatchRules::Sorting sorting) {
  const auto key = [&](size_t index) {
    const Example& example = examples[index];
    if (sorting == BatchRules::Sorting::kNone) return std::pair(index, index);
    return sorting == BatchRules::Sorting::kBySource
               ? std::pair(example.source.size(), example.target.size())
               : std::pair(example.target.size(), example.source.size());
  };
  const auto is_less = [&](size_t a, size_t b) { return key(a) < key(b); };
  std::priority_queue<size_t, std::vector<size_t>, decltype(is_less)> heap(is_less);
  for (size_t index = 0; index < examples.size(); ++index) heap.push(index);
  std::vector<size_t> order;
  for (; !heap.empty(); heap.pop()) order.push_back(heap.top());
  return order;
}

std::vector<Examples> cut(Examples examples, const BatchRules& rules) {
  std::vector<Examples> batches;
  Index longest = 0;
  Index source_tokens = 0;
  for (const size_t index : sorted_order(examples, rules.sorting)) {
    Example& example = examples[index];
    const auto length = static_cast<Index>(std::max(example.source.size(), example.target.size() - 1));
    const Index count = batches.empty() ? 0 : static_cast<Index>(batches.back().size());
    const bool is_full = rules.padded_tokens > 0
                             ? (count + 1) * std::max(longest, length) > rules.padded_tokens
                         : rules.source_tokens > 0 ? source_tokens > rules.source_tokens
                                                   : count >= rules.examples;
    if (count == 0 || is_full) {
      batches.emplace_back();
      longest = source_tokens = 0;
    }
    longest = std::max(longest, length);
    source_tokens += static_cast<Index>(example.source.size());
    batches.back().push_back(std::move(example));
  }
  return batches;
}

class SortedBatches : public Batches {
 public:
  SortedBatches(std::unique_ptr<PairStream> stream, std::shared_ptr<const PairEncoder> encoder,
                const BatchRules& rules, Position start)
      : stream_(std::move(stream)), encoder_(std::move(encoder)), rules_(rules), position_(start) {
    require<OptionError>(rules.buffered >= 1, "a buffer must have at least 1 line, not {}", rules.buffered);
    if (!stream_->repeats()) position_.taken = 0;
  }

  std::optional<Batch> next() override {
    while (ready_.empty()) {
      if (interrupted_ || (ends_epoch_ && !stream_->repeats())) return std::nullopt;
      fill();
    }
    Batch batch{std::move(ready_.front()), {}};
    ready_.pop_front();
    position_.example += static_cast<Index>(batch.examples.size());
    position_.taken += static_cast<Index>(batch.examples.size());
    if (ready_.empty()) leave_buffer();
    batch.next = position_;
    return batch;
  }

  void interrupt() override {
    interrupted_ = true;
    stream_->interrupt();
  }

 private:
  // An example, and the lines of the epoch before it.
  using Found = std::pair<Example, Index>;

  void leave_buffer() {
    if (ends_epoch_ && stream_->repeats()) {
      position_ = {position_.epoch + 1, 0};
      must_seek_ = true;
    } else {
      position_.line += rules_.buffered;
      position_.taken = 0;
    }
  }

  // Up to the line `end`. False if the epoch ends before that.
  bool read(Index end) {
    constexpr Index kJobPairs = 256;
    OrderedWorkers workers(end - line_ > kJobPairs ? rules_.threads : 1);
    const uint64_t seed = mix(mix(rules_.seed, position_.epoch), 0);
    bool has_more = true;
    while (line_ < end && has_more) {
      const Index first = line_;
      std::vector<TextPair> pairs;
      for (TextPair pair;
           line_ < std::min(end, first + kJobPairs) && (has_more = !interrupted_ && stream_->next(pair));
           ++line_)
        pairs.push_back(std::exchange(pair, {}));
      workers.submit([this, seed, first, pairs = std::move(pairs)] {
        std::vector<Found> kept;
        Index line = first;
        for (const TextPair& pair : pairs) {
          if (std::optional<Example> example = (*encoder_)(pair, mix(seed, line)))
            kept.emplace_back(std::move(*example), line);
          ++line;
        }
        return [this, kept = std::move(kept)]() mutable {
          std::move(kept.begin(), kept.end(), std::back_inserter(found_));
        };
      });
    }
    workers.finish();
    return has_more;
  }

  void fill() {
    if (std::exchange(must_seek_, false)) stream_->seek(position_.epoch, line_ = position_.line);
    const Index end = position_.line + rules_.buffered;
    bool has_more = read(end);
    // One example more tells the buffer's last batch whether it ends the epoch.
    while (has_more && stream_->repeats() && (found_.empty() || found_.back().second < end))
      has_more = read(line_ + 1);
    if (interrupted_) return;
    ends_epoch_ = !has_more;
    const PairEncoder::Options& options = encoder_->options();
    require(has_more || !found_.empty() || position_.example > 0, "no pair in {} is usable: {}", options.name,
            line_ == 0 ? "there are no lines"
                       : fmt::format("all have a side of more than {} tokens", options.format.max_length));
    Examples examples;
    for (; !found_.empty() && found_.front().second < end; found_.pop_front())
      examples.push_back(std::move(found_.front().first));

    std::vector<Examples> batches = cut(std::move(examples), rules_);
    const auto count = static_cast<Index>(batches.size());
    const Permutation order(count, mix(mix(rules_.seed, position_.epoch), position_.line + 1));
    for (Index place = 0, passed = 0; place < count; ++place) {
      Examples& batch = batches[rules_.shuffles ? order[place] : place];
      if ((passed += static_cast<Index>(batch.size())) > position_.taken) ready_.push_back(std::move(batch));
    }
    if (ready_.empty()) leave_buffer();
  }

  std::unique_ptr<PairStream> stream_;
  std::shared_ptr<const PairEncoder> encoder_;
  BatchRules rules_;
  Position position_;
  bool must_seek_ = true;
  Index line_ = 0;  // Of the epoch, that have been read.
  std::deque<Found> found_;
  std::deque<Examples> ready_;
  bool ends_epoch_ = false;
  std::atomic<bool> interrupted_{false};
};

}  // namespace

std::unique_ptr<Batches> sorted_batches(std::unique_ptr<PairStream> stream,
                                        std::shared_ptr<const PairEncoder> encoder, const BatchRules& rules,
                                        Position start) {
  return std::make_unique<SortedBatches>(std::move(stream), std::move(encoder), rules, start);
}

}  // namespace tolka::corpus
