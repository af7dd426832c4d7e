#pragma once

#include "train/process_group.h"

namespace tolka::train {

// A flat buffer cut into stretches that are each summed over the ranks in one call. The sum of one that holds
// matrices starts as soon as the backward pass is done with them. A rank owns one part of every stretch.
class Buckets {
 public:
  struct Stretch {
    Index first;
    Index count;

    Tensor of(const Tensor& buffer) const { return buffer.slice(first, count); }
  };

  // The matrices lie before `front`, and the vectors from `back` on, with at least two grains between.
  Buckets(const ProcessGroup& group, ops::Backend& backend, Tensor gradients, Index front, Index back);

  // The buffer's length, and each stretch's, is a multiple of this.
  static Index grain(const ProcessGroup& group) { return group.ranks->size() * ops::kFlatMultiple; }

  std::string carrier() const { return collectives_->name(); }
  const std::vector<Stretch>& all() const { return stretches_; }
  // This rank's part of a stretch: in a whole buffer, and in one that holds only its parts.
  Stretch own_part(const Stretch& stretch) const;
  Stretch packed_part(const Stretch& stretch) const;

  // These gradients are final.
  void complete(const Stretch& block);
  // Sums the rest. If the process group shards, a rank then has the sums of its own parts, and zeros
  // elsewhere.
  void finish_gradients();

  void all_reduce(const Tensor& buffer) const;
  // Calls prepare() for each stretch, and then gives every rank's part of it to all.
  void all_gather(const Tensor& buffer, const std::function<void(const Stretch&)>& prepare) const;

 private:
  void start(size_t bucket);

  const ProcessGroup& group_;
  ops::Backend& backend_;
  Tensor gradients_;
  Index front_;
  std::vector<Stretch> stretches_;
  std::vector<Index> completed_;  // Of each stretch, in this step.
  std::vector<bool> started_;
  std::unique_ptr<ops::Collectives> collectives_;
};

}  // namespace tolka::train
