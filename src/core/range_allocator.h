#pragma once

#include <map>
#include <optional>

#include "core/dtype.h"

namespace tolka {

// Hands out ranges of [0, size), always the lowest that fits, so the same calls give the same ranges.
class RangeAllocator {
 public:
  explicit RangeAllocator(Index size) : free_{{0, size}} {}

  std::optional<Index> take(Index length);
  void give_back(Index first, Index length);

 private:
  std::map<Index, Index> free_;  // First to length. No two touch.
};

}  // namespace tolka
