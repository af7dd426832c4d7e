// Descriptions of matrices for Hopper's copy engine. A box's rows are swizzled, and have 64 or 128 bytes.
#pragma once

#include "core/tensor.h"
#include "cuda/kernels/arguments.h"

namespace tolka::cuda {

// An absent tensor gives an empty map.
TensorMap tensor_map(const Tensor& tensor, int box_rows, int box_bytes = 128);

// Strips of two halves of 8 lines. Each step is a number of rows.
struct Strips {
  Index count;
  Index step;
  Index half_step;
  Index line_step;
};

TensorMap tensor_map(const Tensor& tensor, const Strips& strips, int box_strips, int box_bytes);

}  // namespace tolka::cuda
