#pragma once

#include "ops/backend.h"
#include "ops/dropout_rules.h"

namespace tolka::ops {

struct Dropout {
  float rate = 0;
  Tensor keys;        // int32 [rows, 1].
  unsigned site = 0;  // Tells apart the uses of the same keys.

  DropoutRule rule() const;
  // For back ends that read the keys on the host.
  float factor_at(Index row, Index column) const;
};

// Dropout in place. It is its own gradient.
struct Drop {
  Tensor values;  // float32, or in the activation type.
  Dropout dropout;
};

void reference(const Drop& op);

}  // namespace tolka::ops
