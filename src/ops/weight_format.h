// How matrices of weights are stored on a device. That is apart from the activations' type.
#pragma once

#include "core/error.h"
#include "core/tensor.h"

namespace tolka::ops {

// A back end picks its kernels by a switch over this, so the compiler lists the places that a new one needs.
enum class Quantization {
  kNone,
  kInt8Rows,    // Symmetric, with a float32 scale for each output.
  kFloat8Rows,  // Likewise; see float8.h.
};

struct WeightFormat {
  DType type;  // Of the matrix's elements.
  Quantization quantization;
  int scales_per_row;

  bool is_quantized() const { return quantization != Quantization::kNone; }
};

inline constexpr WeightFormat kWeightFormats[] = {{DType::kFloat32, Quantization::kNone, 0},
                                                  {DType::kFloat16, Quantization::kNone, 0},
                                                  {DType::kBFloat16, Quantization::kNone, 0},
                                                  {DType::kInt8, Quantization::kInt8Rows, 1},
                                                  {DType::kFloat8, Quantization::kFloat8Rows, 1}};

// The one that a precision stands for.
inline const WeightFormat& weight_format(DType type) {
  for (const WeightFormat& format : kWeightFormats) {
    if (format.type == type) return format;
  }
  fail("weights cannot be {}", name_of(type));
}

}  // namespace tolka::ops
