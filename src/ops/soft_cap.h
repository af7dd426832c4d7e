#pragma once

#include <cmath>

#include "core/tensor.h"

namespace tolka::ops {

// x = cap * tanh(x / cap), in place.
struct SoftCap {
  Tensor values;  // float32, or in the activation type.
  float cap = 1;
};

// gradient *= the cap's slope, in place.
struct SoftCapBackward {
  SoftCap forward;  // With the values that it gave.
  Tensor gradient;  // Like them.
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

// Where it gave `capped`.
inline double soft_cap_slope(double capped, float cap) {
  return cap == 0 ? 1 : 1 - capped / cap * capped / cap;
}

inline void reference(const SoftCapBackward& op, Index first_row, Index last_row) {
  for (Index row = first_row; row < last_row; ++row) {
    for (Index i = 0; i < op.gradient.cols; ++i)
      op.gradient.row<float>(row)[i] *=
          static_cast<float>(soft_cap_slope(op.forward.values.row<float>(row)[i], op.forward.cap));
  }
}

inline void reference(const SoftCapBackward& op) {
  reference(op, 0, op.gradient.rows);
}

}  // namespace tolka::ops
