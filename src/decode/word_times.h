// When each token of a transcript is spoken, by Whisper's method: the attention of a few heads to the sound
// is evened out, and dynamic time warping finds the best path through it.
#pragma once

#include <utility>
#include <vector>

#include "core/dtype.h"

namespace tolka::decode {

struct SpokenAttention {
  const float* values;  // [heads, rows, positions], each row summing to 1.
  Index heads;
  Index rows;
  Index positions;
};

// The pairs of a row, counted from `first_row`, and a position, from the first of both to the last of the
// `rows` and the `positions` that count. `median_width` is odd.
std::vector<std::pair<int, int>> path_through_time(const SpokenAttention& attention, Index first_row,
                                                   Index rows, Index positions, int median_width);

}  // namespace tolka::decode
