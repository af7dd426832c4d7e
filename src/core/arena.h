#pragma once

#include <functional>
#include <vector>

#include "core/range_allocator.h"
#include "core/tensor.h"

namespace tolka {

// Memory for the values between ops, for one thread at a time. A lease returns to the arena with its last
// reference. Blocks stay until the arena goes, so the addresses in a captured graph remain valid.
class Arena {
 public:
  Arena(Index block_bytes, std::function<Memory(Index)> allocate)
      : block_bytes_(block_bytes), allocate_(std::move(allocate)) {}

  Memory lease(Index bytes);

 private:
  struct Block {
    Memory memory;
    RangeAllocator ranges;
  };

  Index block_bytes_;
  std::function<Memory(Index)> allocate_;
  std::vector<std::shared_ptr<Block>> blocks_;
};

}  // namespace tolka
