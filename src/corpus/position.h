#pragma once

#include "core/error.h"
#include "corpus/batches.h"

namespace tolka::corpus {

// The place after `position`, in epochs of `size` examples.
inline Position following(Position position, Index size) {
  if (position.example + 1 == size) return {position.epoch + 1, 0};
  return {position.epoch, position.example + 1};
}

// For a position that was read from a file.
inline void check_position(Position position, Index size) {
  constexpr Index kMaxEpoch = Index{1} << 60;
  require(
      position.epoch >= 0 && position.epoch < kMaxEpoch && position.example >= 0 && position.example < size,
      "cannot go on from example {} of epoch {}, as an epoch has {} examples; the checkpoint is damaged, or "
      "was made with other data",
      position.example, position.epoch, size);
}

}  // namespace tolka::corpus
