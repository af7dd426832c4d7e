#include "ops/training/layer_gemms.h"

#include <utility>

namespace tolka::ops {
namespace {

constexpr Index kFloat8Multiple = 16;

Tensor part_of(const Tensor& vector, Index first, Index count) {
  return vector ? vector.slice(first, count) : Tensor();
}

}  // namespace

LayerGemms::LayerGemms(Backend& backend, const Weights& weights, const GradientOf& gradient_of, Index outputs,
                       bool in_float8)
    : backend_(&backend),
      weights_(&weights),
      outputs_(outputs),
      in_float8_(in_float8 && outputs % kFloat8Multiple == 0 && weights.inputs % kFloat8Multiple == 0),
      is_in_place_(weights.matrix && !weights.packed && weights.matrix.rows >= outputs &&
                   weights.matrix.dtype == backend.traits().activation_type) {
  if (is_in_place_) matrix_gradient_ = gradient_of(weights.matrix.slice(0, outputs));
  if (weights.lora) lora_gradient_ = {gradient_of(weights.lora.down), gradient_of(weights.lora.up)};
}

std::array<GemmOperand, 2> LayerGemms::operands_of(const Tensor& matrix, bool wants_plain,
                                                   bool wants_transpose) const {
  if (!in_float8_) return {GemmOperand{matrix}, GemmOperand{matrix, true}};
  const RoundToFloat8 op{
      matrix, wants_plain ? backend_->temporary(matrix.rows, matrix.cols, DType::kFloat8) : Tensor(),
      wants_transpose ? backend_->temporary(matrix.cols, matrix.rows, DType::kFloat8) : Tensor(),
      backend_->temporary(1, 1, DType::kFloat32)};
  backend_->round(op);
  return {GemmOperand{op.output, false, op.scale}, GemmOperand{op.transpose, false, op.scale}};
}

// Calls visit(rows, first output) for the matrix as plain rows. A token table is too large to expand at once.
template <typename Visit>
void LayerGemms::for_each_slab(const Visit& visit) const {
  constexpr Index kSlabBytes = 200 << 20;
  if (is_in_place_) return visit(weights_->matrix.slice(0, outputs_), 0);
  const DType type = backend_->traits().activation_type;
  const Index slab = round_up(ceil_div(kSlabBytes, weights_->inputs * size_of(type)), 256);
  for (Index first = 0; first < outputs_; first += slab) {
    const Dequantize op{weights_, first,
                        backend_->temporary(std::min(slab, outputs_ - first), weights_->inputs, type)};
    backend_->run(op);
    visit(op.output, first);
  }
}

// LoRA's product goes first, since the large GEMM adds to it at no cost.
void LayerGemms::forward(const Tensor& input, const Tensor& output) {
  const Lora& lora = weights_->lora;
  if (lora) {
    reduced_ = backend_->temporary(input.rows, lora.down.rows, input.dtype);
    backend_->run(Gemm{{input}, {lora.down}, reduced_, {}, {}, {}});
    backend_->run(Gemm{{reduced_}, {lora.up}, output, {}, {}, {}});
  }
  const std::array<GemmOperand, 2> inputs = operands_of(input, true, static_cast<bool>(matrix_gradient_));
  if (in_float8_) transposed_input_ = inputs[1];
  for_each_slab([&](const Tensor& matrix, Index first) {
    const Tensor part = output.columns(first, matrix.rows);
    backend_->run(Gemm{inputs[0], operands_of(matrix, true, false)[0], part, lora ? part : Tensor(),
                       part_of(weights_->bias, first, matrix.rows),
                       part_of(weights_->narrow_bias, first, matrix.rows)});
  });
}

void LayerGemms::add_parameter_gradients(const Tensor& input, const Tensor& gradient, bool may_wait) {
  const std::array<GemmOperand, 2> gradients =
      operands_of(gradient, true, static_cast<bool>(matrix_gradient_));
  gradient_ = gradients[0];
  if (matrix_gradient_) {
    const GemmOperand right =
        transposed_input_.stored ? std::exchange(transposed_input_, {}) : operands_of(input, false, true)[1];
    const Gemm op{gradients[1], right, matrix_gradient_, matrix_gradient_, {}, {}};
    may_wait && !in_float8_ ? backend_->add_gradient(op) : backend_->run(op);
  }
  const Lora& lora = weights_->lora;
  if (!lora) return;
  backend_->run(Gemm{{gradient, true}, {reduced_, true}, lora_gradient_.up, lora_gradient_.up, {}, {}});
  backend_->run(Gemm{{gradient}, {lora.up, true}, reduced_, {}, {}, {}});
  backend_->run(Gemm{{reduced_, true}, {input, true}, lora_gradient_.down, lora_gradient_.down, {}, {}});
}

void LayerGemms::find_input_gradient(const Tensor& gradient, const Tensor& input_gradient, Tensor addend) {
  if (weights_->lora) {
    backend_->run(Gemm{{reduced_}, {weights_->lora.down, true}, input_gradient, addend, {}, {}});
    addend = input_gradient;
  }
  for_each_slab([&](const Tensor& matrix, Index first) {
    const GemmOperand left{(in_float8_ ? gradient_.stored : gradient).columns(first, matrix.rows), false,
                           gradient_.scale};
    backend_->run(Gemm{left, operands_of(matrix, false, true)[1], input_gradient, addend, {}, {}});
    addend = input_gradient;
  });
}

}  // namespace tolka::ops
