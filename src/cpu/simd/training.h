// The float kernels of training. Each works on one thread's share.
#pragma once

#include "ops/training/activate.h"
#include "ops/training/add_dropout_norm.h"
#include "ops/training/cross_entropy.h"
#include "ops/training/optimizer.h"

namespace tolka::cpu::simd {

// general_gemm.cc

struct PlainOperand {
  const float* data;
  Index stride;
  bool transposed;

  const float* at(Index row, Index k) const {
    return transposed ? data + k * stride + row : data + row * stride + k;
  }
  PlainOperand from(Index row) const { return {at(row, 0), stride, transposed}; }
};

// As ops::Gemm, with the output for its addend.
struct GeneralGemm {
  PlainOperand left;
  PlainOperand right;
  float* output;
  Index output_stride;
  Index rows;
  Index cols;
  Index depth;
  bool accumulate = false;
  const float* bias = nullptr;
  bool relu = false;
};

// The blocks that stay in L2.
constexpr Index kBlockRows = 96;
constexpr Index kBlockCols = 256;
constexpr Index kBlockDepth = 256;
constexpr Index kGemmScratch = (kBlockRows + kBlockCols + 16) * (kBlockDepth + 16);  // Floats.

// An output's terms are summed in an order that depends on the depth alone.
void multiply(const GeneralGemm& gemm, float* scratch);

// backward.cc. The functions over rows add their column sums to `sums`.

void drop_rows(const ops::Drop& op, Index first, Index last);
void drop_columns(const ops::DropoutRule& rule, Index row, Index first_column, float* values, Index count);
void add_dropout_norm_rows(const ops::AddDropoutNorm& op, Index first, Index last);
// `sums` is [3, width]: for the gain, the bias and the branch's bias.
void add_dropout_norm_backward_rows(const ops::AddDropoutNormBackward& op, Index first, Index last,
                                    float* sums);
void activate_rows(const ops::Activate& op, Index first, Index last);
void activate_backward_rows(const ops::ActivateBackward& op, Index first, Index last, float* sums);
// One span's [count, 2 * width] gates. `scratch` is [count + 2, width].
void ssru_scan_backward(const Tensor& gates, const Tensor& output_gradient, const Tensor& gates_gradient,
                        float* scratch);
void cross_entropy_rows(const ops::CrossEntropy& op, Index first, Index last);
void adam_step(const ops::AdamStep& op, Index first, Index last);
float dot(const float* a, const float* b, Index count);
// In place: the softmax of scale * scores over [first, last), and 0 elsewhere up to `count`.
void softmax_row(float* scores, Index first, Index last, Index count, float scale);
// In place: from the gradient of the probabilities to that of the scores, times `scale`.
void softmax_backward_row(const float* probabilities, float* gradient, Index count, float scale);

}  // namespace tolka::cpu::simd
