#pragma once

#include <cmath>

#include "core/tensor.h"

namespace tolka::ops {

// x = cap * tanh(x / cap), in place.
struct SoftCap {
  Tensor values;  // float32 or float16.
  float cap = 1;
};

// A cap of 0 stands for none.
inline double soft_capped(double value, float cap) {
  return cap == 0 ? value : cap * std::tanh(value / cap);
}

inline void reference(const SoftCap& op) {
  for (Index row = 0; row < op.values.rows; ++row) {
    auto* x = op.values.row<float>(row);
    for (Index i = 0; i < op.values.cols; ++i) x[i] = static_cast<float>(soft_capped(x[i], op.cap));
  }
}

}  // namespace tolka::ops
