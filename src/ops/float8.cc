#include "ops/float8.h"

#include <algorithm>
#include <cmath>

namespace tolka::ops {

void round_to_float8(float* row, Index count) {
  constexpr float kLargest = 448;
  float largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, std::fabs(row[i]));
  const float factor = largest > 1e-30F ? kLargest / largest : 0;
  for (Index i = 0; i < count; ++i) {
    const float scaled = row[i] * factor;
    uint8_t byte = 0;
    from_float(&scaled, 1, DType::kFloat8, &byte);
    to_float(&byte, DType::kFloat8, 1, row + i);
    row[i] *= largest / kLargest;
  }
}

}  // namespace tolka::ops
