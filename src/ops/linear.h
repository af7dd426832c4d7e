#pragma once

#include "ops/norm.h"

namespace tolka::ops {

// What happens to the input before the GEMM.
struct Prologue {
  const Norm* norm = nullptr;
  Tensor normalized;  // Optional: float32, receives the normalised input.
};

// What happens after the GEMM and the bias, in this order.
struct Epilogue {
  Activation activation = Activation::kNone;
  bool gated = false;  // The first half of the outputs is activated, then multiplies the second half.
  Tensor residual;     // Optional: float32, added last. It comes with no activation.
};

struct Linear {
  Tensor input;  // [rows, inputs], float32 or in the activation type.
  const Weights* weights = nullptr;
  Prologue prologue;
  Epilogue epilogue;
  Tensor output;  // float32 if there is a residual, else in the activation type.
};

// The result of a layer with a residual may take the residual's place in memory.
Tensor linear(Backend& backend, const Tensor& input, const Weights& weights, const Prologue& prologue = {},
              Epilogue epilogue = {});

// The GEMM of one row, with the bias.
std::vector<double> reference_gemm(const std::vector<double>& x, const Weights& weights);
void reference(const Linear& op);

}  // namespace tolka::ops
