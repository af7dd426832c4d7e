#include "ops/linear.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "ops/copy_rows.h"
#include "ops/gemm.h"
#include "ops/training/activate.h"
#include "ops/training/tape.h"

namespace tolka::ops {
namespace {

// The factors stay apart from the matrix, whose format could not hold their small sums.
void run_with_lora(Backend& backend, const Linear& op) {
  const Lora& lora = op.weights->lora;
  const Epilogue& epilogue = op.epilogue;
  const DType type = backend.traits().activation_type;
  const Index rows = op.input.rows;
  Tensor input = op.input;
  if (op.prologue.norm != nullptr) {
    input = normalize(backend, op.input, *op.prologue.norm);
  } else if (input.dtype != type) {
    copy_rows(backend, op.input, input = backend.temporary(rows, op.input.cols, type));
  }
  const Tensor reduced = backend.temporary(rows, lora.down.rows, type);
  backend.run(Gemm{{input}, {lora.down}, reduced, {}, {}, {}});
  const bool activates = epilogue.activation != Activation::kNone || epilogue.gated;
  const Tensor sums = activates ? backend.temporary(rows, op.weights->outputs, type) : op.output;
  const Epilogue adds{Activation::kNone, false, epilogue.residual};
  backend.run(op.prologue.normalized ? Linear{op.input, op.weights, op.prologue, adds, sums}
                                     : Linear{input, op.weights, {}, adds, sums});
  backend.run(Gemm{{reduced}, {lora.up}, sums, sums, {}, {}});
  if (activates) backend.run(Activate{sums, epilogue.activation, epilogue.gated, op.output});
}

}  // namespace

Tensor linear(Backend& backend, const Tensor& input, const Weights& weights, const Prologue& prologue,
              Epilogue epilogue) {
  require(input.cols == weights.inputs, "linear: the input has {} columns, but the weights take {}",
          input.cols, weights.inputs);
  check_norm("linear", input, prologue.norm);
  const Index cols = epilogue.gated ? weights.outputs / 2 : weights.outputs;
  Tensor output;
  if (const Tensor& residual = epilogue.residual) {
    require(residual.rows == input.rows && residual.cols == cols && residual.dtype == DType::kFloat32,
            "linear: the residual is {} [{}, {}], but the output needs float32 [{}, {}]",
            name_of(residual.dtype), residual.rows, residual.cols, input.rows, cols);
    require(epilogue.activation == Activation::kNone && !epilogue.gated,
            "linear: a residual cannot follow an activation");
    // Adding in place halves the stream's footprint in the caches, and is safe if nobody else holds it.
    const bool unshared = residual.owner.use_count() == 1;
    output = unshared ? residual : backend.temporary(input.rows, cols, DType::kFloat32);
  } else {
    output = backend.temporary(input.rows, cols, backend.traits().activation_type);
  }
  if (backend.on_gemm_input) backend.on_gemm_input(weights, input, prologue.norm);
  const Linear op{input, &weights, prologue, std::move(epilogue), output};
  weights.lora&& Tape::of(backend) == nullptr&& input.rows > 0 ? run_with_lora(backend, op)
                                                               : submit(backend, op);
  return output;
}

std::vector<double> reference_gemm(const std::vector<double>& x, const Weights& weights) {
  std::vector<double> y(weights.outputs);
  for (Index i = 0; i < weights.outputs; ++i) {
    const double bias = weights.bias ? weights.bias.as<float>()[i] : 0;
    y[i] = std::inner_product(x.begin(), x.end(), weights.matrix.row<float>(i), bias);
  }
  return y;
}

void reference(const Linear& op) {
  for (Index row = 0; row < op.input.rows; ++row) {
    const std::vector<double> x = reference_row(op.input, row, op.prologue.norm);
    if (op.prologue.normalized) std::copy(x.begin(), x.end(), op.prologue.normalized.row<float>(row));
    const std::vector<double> y = reference_gemm(x, *op.weights);
    for (Index col = 0; col < op.output.cols; ++col) {
      double value = activated(op.epilogue.activation, y[col]);
      if (op.epilogue.gated) value *= y[op.output.cols + col];
      if (op.epilogue.residual) value += op.epilogue.residual.row<float>(row)[col];
      op.output.row<float>(row)[col] = static_cast<float>(value);
    }
  }
}

}  // namespace tolka::ops
