#pragma once

#include "core/block_formats.h"

namespace tolka {

// Rounds a row of whole blocks to Q4_0, Q8_0 or F8. The values are overwritten.
void encode_row(BlockType type, float* values, Index count, void* blocks);

}  // namespace tolka
