#include "core/range_allocator.h"

namespace tolka {

std::optional<Index> RangeAllocator::take(Index length) {
  for (auto range = free_.begin(); range != free_.end(); ++range) {
    if (range->second < length) continue;
    const Index first = range->first;
    auto node = free_.extract(range);
    node.key() += length;
    node.mapped() -= length;
    if (node.mapped() > 0) free_.insert(std::move(node));
    return first;
  }
  return std::nullopt;
}

void RangeAllocator::give_back(Index first, Index length) {
  auto next = free_.lower_bound(first);
  if (next != free_.end() && next->first == first + length) {
    length += next->second;
    next = free_.erase(next);
  }
  if (next != free_.begin()) {
    const auto previous = std::prev(next);
    if (previous->first + previous->second == first) {
      previous->second += length;
      return;
    }
  }
  free_.emplace_hint(next, first, length);
}

}  // namespace tolka
