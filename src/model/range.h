#pragma once

#include "model/config.h"

namespace tolka::model {

// Whether its activations may pass float16's largest value, 65,504. T5 was trained in bfloat16 with nothing
// to keep them small, and Flan-T5's feed-forward outputs reach 200,000. A gate multiplies two large values.
// In any other model each GEMM follows a norm, and stays far below.
inline bool may_outgrow_float16(const Config& config) {
  return config.positions == Positions::kRelativeBias || config.gated;
}

}  // namespace tolka::model
