#pragma once

#include "train/process_group.h"

namespace tolka::train {

// A flat buffer cut into buckets, each all-reduced in one call. The sum of one that holds
// matrices starts as soon as the backward pass is done with them. A rank owns one part of every bucket.
class Buckets {
 public:
  struct Range {
    Index first;
    Index count;

    Tensor of(const Tensor& buffer) const { return buffer.slice(first, count); }
  };

  // The matrices lie before `front`, and the vectors from `back` on, with at least two grains between.
  Buckets(const ProcessGroup& group, ops::Backend& backend, Tensor gradients, Index front, Index back);

  // The buffer's length, and each bucket's, is a multiple of this.
  static Index grain(const ProcessGroup& group) { return group.ranks->size() * ops::kFlatMultiple; }

  std::string transport_name() const { return collectives_->name(); }
  const std::vector<Range>& all() const { return ranges_; }
  // This rank's part of a bucket: in a whole buffer, and in one that holds only its parts.
  Range own_part(const Range& bucket) const;
  Range packed_part(const Range& bucket) const;

  // These gradients are final.
  void complete(const Range& block);
  // Sums the rest. If the process group shards, a rank then has the sums of its own parts, and zeros
  // elsewhere.
  void finish_gradients();

  void all_reduce(const Tensor& buffer) const;
  // Calls prepare() for each bucket, and then gives every rank's part of it to all.
  void all_gather(const Tensor& buffer, const std::function<void(const Range&)>& prepare) const;

 private:
  void start(size_t bucket);

  const ProcessGroup& group_;
  ops::Backend& backend_;
  Tensor gradients_;
  Index front_;
  std::vector<Range> ranges_;
  std::vector<Index> completed_;  // Of each bucket, in this step.
  std::vector<bool> started_;
  std::unique_ptr<ops::Collectives> collectives_;
};

}  // namespace tolka::train
