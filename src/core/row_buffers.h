#pragma once

#include <array>

#include "core/arena.h"

namespace tolka {

// Leases from an arena, and keeps a few small buffers for later matrices of the same width. A row then has
// the same address from op to op, and so the same thread. An arena alone would give one core the lines that
// another has just written, and taking those over costs as much as reading them.
class RowBuffers {
 public:
  RowBuffers(Arena& arena, Index largest_bytes) : arena_(arena), largest_bytes_(largest_bytes) {}

  // A kept buffer always looks shared, so no op works in place on it. For one line, that is the faster way.
  Memory lease(Index rows, Index row_bytes);

 private:
  struct Buffer {
    Memory memory;
    Index rows = 0;
    Index row_bytes = 0;
    Index last_use = 0;
  };

  Arena& arena_;
  Index largest_bytes_;
  std::array<Buffer, 32> buffers_;
  Index uses_ = 0;
};

}  // namespace tolka
