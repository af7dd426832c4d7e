#pragma once

#include "ops/backend.h"
#include "ops/records.h"

namespace tolka::ops {

// A matrix [rows, depth] in the activation type, which may be stored as [depth, rows].
struct GemmOperand {
  Tensor stored;
  bool transposed = false;
  Tensor scale =
      {};  // float32 [1, 1], for a factor that RoundToFloat8 has made. Then both are, and not transposed.

  Index rows() const { return transposed ? stored.cols : stored.rows; }
  Index depth() const { return transposed ? stored.rows : stored.cols; }
};

// A GEMM: output[i, j] = left[i] . right[j] + bias[j], then a ReLU or plus addend[i, j]. A linear layer and
// its two gradients are all of this form.
struct Gemm {
  GemmOperand left;
  GemmOperand right;
  Tensor output;       // float32, or in the activation type.
  Tensor addend;       // Optional: in the output's type. It may be the output.
  Tensor bias;         // Optional: float32.
  Tensor narrow_bias;  // The same in the activation type.
  bool relu = false;
};

// A GEMM, with steps that would otherwise each cost a pass over memory. All are optional.
struct FusedGemm {
  Gemm gemm;
  Activation activation = Activation::kNone;
  Tensor activated;  // Receives the activation of the output. It may be the output.
  // For a transposed right factor, as in the gradient of a layer's input:
  Tensor pre_activation;  // The output is multiplied by the activation's derivative at these values.
  Tensor left_sums;       // float32. The sums of the left factor's columns are added to it.
};

// Scales a whole matrix so that its largest magnitude is FP8's, and rounds it. Such a factor cannot be read
// as its transpose, so that is written too. Both sizes are multiples of 16.
struct RoundToFloat8 {
  Tensor input;      // In the activation type.
  Tensor output;     // Optional.
  Tensor transpose;  // Optional.
  Tensor scale;      // Receives what the rounded values are to be multiplied by.
};

// The GEMM and bias of a layer whose matrix is plain rows, for as many outputs as `output` has columns.
Gemm gemm_of(const Tensor& input, const Weights& weights, const Tensor& output);

void reference(const Gemm& op);

}  // namespace tolka::ops
