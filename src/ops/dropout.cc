#include "ops/dropout.h"

#include <cmath>

namespace tolka::ops {

DropoutRule Dropout::rule() const {
  return {rate > 0 ? keys.as<unsigned>() : nullptr, site, static_cast<int>(std::ldexp(rate, 31)),
          1 / (1 - rate)};
}

float Dropout::factor_at(Index row, Index column) const {
  const DropoutRule r = rule();
  return r.keys != nullptr ? r.factor_at(r.stream(row), static_cast<int>(column)) : 1;
}

void reference(const Drop& op) {
  for (Index row = 0; row < op.values.rows; ++row) {
    for (Index col = 0; col < op.values.cols; ++col)
      op.values.row<float>(row)[col] *= op.dropout.factor_at(row, col);
  }
}

}  // namespace tolka::ops
