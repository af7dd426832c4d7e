// The FP8 format. A row is scaled so that its largest magnitude is the type's largest, and is then rounded.
//
// That is done to each output's weights, and in a GEMM of many rows to each row of the input too. A GEMM of
// few rows only waits for its weights, and so keeps its inputs in 16 bits. Token tables are never rounded.
#pragma once

#include "core/dtype.h"

namespace tolka::ops {

// The reference: replaces a row by the values that stand for it.
void round_to_float8(float* row, Index count);

}  // namespace tolka::ops
