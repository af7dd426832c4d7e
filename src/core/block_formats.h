// The sizes of the formats of block_fields.h, and their decoding.
#pragma once

#include <string_view>

#include "core/block_fields.h"
#include "core/dtype.h"

namespace tolka {

struct BlockFormat {
  BlockType type;
  const char* name;
  Index weights;
  Index bytes;
  void (*decode)(const uint8_t* block, float* values);

  Index bytes_of(Index count) const { return count / weights * bytes; }
  // `count` is a multiple of a block's weights.
  void decode_row(const void* blocks, Index count, float* values) const;
};

const BlockFormat& block_format(BlockType type);
// Null if there is none of that name.
const BlockFormat* find_block_format(std::string_view name);

}  // namespace tolka
