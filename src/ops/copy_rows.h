#pragma once

#include "ops/backend.h"

namespace tolka::ops {

// target[places[i]] = source[i]. Floating-point types convert. What is too large for float16 becomes
// infinite.
struct CopyRows {
  static constexpr const char* kName = "copy_rows";

  Tensor source;
  Tensor target;
  Tensor places;  // Optional: int32 [rows, 1]; a row with a negative place is left out. By default, i.
};

void copy_rows(Backend& backend, const Tensor& source, const Tensor& target, const Tensor& places = {});

void reference(const CopyRows& op);

}  // namespace tolka::ops
