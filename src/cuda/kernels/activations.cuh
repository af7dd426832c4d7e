// The activation functions and their derivatives.
#pragma once

#include "cuda/kernels/prelude.cuh"

__device__ inline float sigmoid(float x) {
  float result;
#if TIER >= 80 && TYPE == 2
  // Half as costly, and still finer than bfloat16.
  asm("tanh.approx.f32 %0, %1;" : "=f"(result) : "f"(0.5F * x));
  return 0.5F * result + 0.5F;
#else
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(1 + power_of_two(-kLog2E * x)));
  return result;
#endif
}

__device__ inline float gelu(float x) {
  if (TYPE == kFloat32) return 0.5F * x * erfcf(-0.70710678F * x);
  // Far cheaper, and within 2e-6. The polynomial is fitted to log2 of the normal distribution's tail.
  const float a = fabsf(x);
  const float high = (-0.000456408894F * a + 0.00699625909F) * a - 0.0517092981F;
  return fmaxf(x, 0) - a * power_of_two(((high * a - 0.459970206F) * a - 1.15088753F) * a - 1.00000893F);
}

template <int kActivation>
__device__ inline float activated(float x) {
  switch (static_cast<ops::Activation>(kActivation)) {
    case ops::Activation::kRelu: return x < 0 ? 0 : x;
    case ops::Activation::kGelu: return gelu(x);
    case ops::Activation::kGeluTanh: return x * sigmoid(x * (1.59576912F + 0.0713548163F * (x * x)));
    case ops::Activation::kSwish: return x * sigmoid(x);
    default: return x;
  }
}

// The derivative of x * sigmoid(y), given that of y.
__device__ inline float slope_times_sigmoid(float x, float y, float y_slope) {
  const float s = sigmoid(y);
  return s + x * y_slope * (s - s * s);
}

template <int kActivation>
__device__ inline float slope(float x) {
  switch (static_cast<ops::Activation>(kActivation)) {
    case ops::Activation::kRelu: return x > 0 ? 1 : 0;
    case ops::Activation::kGelu:
      return 0.5F * erfcf(-0.70710678F * x) + 0.39894228F * x * __expf(-0.5F * x * x);
    case ops::Activation::kGeluTanh:
      return slope_times_sigmoid(x, x * (1.59576912F + 0.0713548163F * (x * x)),
                                 1.59576912F + 3 * 0.0713548163F * (x * x));
    case ops::Activation::kSwish: return slope_times_sigmoid(x, x, 1);
    default: return 1;
  }
}
