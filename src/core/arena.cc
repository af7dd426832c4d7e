#include "core/arena.h"

#include <algorithm>

namespace tolka {

Memory Arena::lease(Index bytes) {
  constexpr Index kAlignment = 256;  // What cuBLASLt's fastest kernels ask for.
  bytes = round_up(std::max<Index>(bytes, 1), kAlignment);
  for (size_t i = 0;; ++i) {
    if (i == blocks_.size()) {
      // Half again as large as the request, so that slowly growing requests do not each add a block.
      const Index size = std::max(block_bytes_, bytes + bytes / 2);
      blocks_.push_back(std::make_shared<Block>(Block{allocate_(size), RangeAllocator(size)}));
    }
    if (const auto first = blocks_[i]->ranges.take(bytes)) {
      return {static_cast<char*>(blocks_[i]->memory.get()) + *first,
              [block = blocks_[i], first = *first, bytes](void*) { block->ranges.give_back(first, bytes); }};
    }
  }
}

}  // namespace tolka
