#include "train/buckets.h"

namespace tolka::train {

Buckets::Buckets(const ProcessGroup& group, ops::Backend& backend, Tensor gradients, Index front, Index back)
    : group_(group),
      backend_(backend),
      gradients_(std::move(gradients)),
      front_(front),
      collectives_(group.connect(backend)) {
  // Large enough to hide a call's latency, and small enough that the last leaves little to wait for.
  constexpr Index kMostValues = 8 << 20;
  constexpr Index kLeastBuckets = 8;
  const Index unit = grain(group);
  const Index length = round_up(std::min(ceil_div(front, kLeastBuckets), kMostValues), unit);
  for (Index first = 0; first < front; first += length)
    ranges_.push_back({first, std::min(length, round_up(front, unit) - first)});
  back -= back % unit;
  ranges_.push_back({back, gradients_.rows - back});
  completed_.resize(ranges_.size());
  started_.resize(ranges_.size());
}

Buckets::Range Buckets::own_part(const Range& bucket) const {
  const Index count = bucket.count / group_.ranks->size();
  return {bucket.first + group_.ranks->rank() * count, count};
}

Buckets::Range Buckets::packed_part(const Range& bucket) const {
  return {bucket.first / group_.ranks->size(), bucket.count / group_.ranks->size()};
}

// Every rank's backward pass completes the blocks in the same order, so the sums start in the same order too.
void Buckets::complete(const Range& block) {
  for (size_t i = ranges_.size() - 1; i-- > 0;) {
    const Index first = ranges_[i].first;
    const Index last = std::min(first + ranges_[i].count, front_);
    const Index shared = std::min(last, block.first + block.count) - std::max(first, block.first);
    if (shared > 0 && (completed_[i] += shared) == last - first) start(i);
  }
}

void Buckets::start(size_t bucket) {
  started_[bucket] = true;
  const Tensor values = ranges_[bucket].of(gradients_);
  group_.shards ? collectives_->reduce_scatter(values) : collectives_->all_reduce(values);
}

void Buckets::finish_gradients() {
  for (size_t i = 0; i < ranges_.size(); ++i) {
    if (!started_[i]) start(i);
  }
  collectives_->finish();
  completed_.assign(ranges_.size(), 0);
  started_.assign(ranges_.size(), false);
  if (!group_.shards) return;
  Index cleared = 0;
  const auto clear_up_to = [&](const Range& kept) {
    if (kept.first > cleared)
      backend_.clear(gradients_.row(cleared), (kept.first - cleared) * size_of(DType::kFloat32));
    cleared = kept.first + kept.count;
  };
  for (const Range& bucket : ranges_) clear_up_to(own_part(bucket));
  clear_up_to({gradients_.rows, 0});
}

void Buckets::all_reduce(const Tensor& buffer) const {
  for (const Range& bucket : ranges_) collectives_->all_reduce(bucket.of(buffer));
  collectives_->finish();
}

void Buckets::all_gather(const Tensor& buffer, const std::function<void(const Range&)>& prepare) const {
  for (const Range& bucket : ranges_) {
    prepare(bucket);
    collectives_->all_gather(bucket.of(buffer));
  }
  collectives_->finish();
}

}  // namespace tolka::train
