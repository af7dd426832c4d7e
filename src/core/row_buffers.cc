#include "core/row_buffers.h"

namespace tolka {

Memory RowBuffers::lease(Index rows, Index row_bytes) {
  if (rows * row_bytes > largest_bytes_) return arena_.lease(rows * row_bytes);
  // The first free buffer of this width, or else the one that has been free for longest.
  Buffer* found = nullptr;
  for (Buffer& buffer : buffers_) {
    if (buffer.memory.use_count() > 1) continue;
    if (found == nullptr || buffer.row_bytes == row_bytes || buffer.last_use < found->last_use)
      found = &buffer;
    if (buffer.row_bytes == row_bytes) break;
  }
  if (found == nullptr) return arena_.lease(rows * row_bytes);
  if (!found->memory || found->row_bytes != row_bytes || found->rows < rows) {
    found->memory = nullptr;
    *found = {arena_.lease(rows * row_bytes), rows, row_bytes};
  }
  found->last_use = ++uses_;
  return found->memory;
}

}  // namespace tolka
