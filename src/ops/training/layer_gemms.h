#pragma once

#include "ops/gemm.h"

namespace tolka::ops {

// The part of the gradients' buffer that belongs to a parameter, or nothing for one that is not trained.
using GradientOf = std::function<Tensor(const Tensor& parameter)>;

// The GEMMs of one use of a linear layer in training, forward and backward. A frozen matrix may be in any
// format, and have LoRA beside it.
class LayerGemms {
 public:
  // `outputs` may reach into the padding. FP8 is used only where the sizes allow it.
  LayerGemms(Backend& backend, const Weights& weights, const GradientOf& gradient_of, Index outputs,
             bool in_float8 = false);

  // Whether each direction is one GEMM with the matrix as it lies, which can then take other steps along.
  bool is_plain() const { return is_in_place_ && !weights_->lora && !in_float8_; }

  // With the bias.
  void forward(const Tensor& input, const Tensor& output);
  // Whether backward() needs that input again. If it will not get it, forward() has kept what it needs
  // instead.
  bool needs_input() const { return weights_->lora || (matrix_gradient_ && !transposed_input_.stored); }
  void forget_input() { transposed_input_ = {}; }

  // Both halves of the backward pass take the outputs' gradient, and come in this order. With `may_wait`, see
  // Backend::add_gradient().
  void add_parameter_gradients(const Tensor& input, const Tensor& gradient, bool may_wait);
  // `addend` is as in a Gemm.
  void find_input_gradient(const Tensor& gradient, const Tensor& input_gradient, Tensor addend);

 private:
  // An operand, and the one that stands for its transpose.
  std::array<GemmOperand, 2> operands_of(const Tensor& matrix, bool wants_plain, bool wants_transpose) const;
  template <typename Visit>
  void for_each_slab(const Visit& visit) const;

  Backend* backend_;
  const Weights* weights_;
  Index outputs_;
  bool in_float8_;
  bool is_in_place_;
  Tensor matrix_gradient_;
  Lora lora_gradient_;
  GemmOperand transposed_input_;  // Only in FP8.
  GemmOperand gradient_;          // Between the halves of the backward pass.
  Tensor reduced_;                // LoRA's input x down', and later its gradient.
};

}  // namespace tolka::ops
