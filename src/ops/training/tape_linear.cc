// The backward pass of linear layers, and of the output layer with its loss.

#include "ops/copy_rows.h"
#include "ops/linear.h"
#include "ops/soft_cap.h"
#include "ops/training/activate.h"
#include "ops/training/tape.h"

namespace tolka::ops {

void Tape::linear_backward(LayerGemms& gemms, const Tensor& input, const Weights& weights,
                           const Tensor& gradient, const Tensor& bias_gradient, Value& value,
                           const Tensor& addend) {
  // Whoever waits for the gradient gets it at once.
  gemms.add_parameter_gradients(input, gradient, /*may_wait=*/!options_.completed);
  if (gemms.is_plain()) {
    const Gemm gemm{{gradient}, {weights.matrix.slice(0, gradient.cols), true}, value.gradient, addend, {},
                    {}};
    if (backend_.try_run({gemm, value.activation, {}, value.pre_activation, bias_gradient})) {
      value.pre_activation = {};
      return;
    }
  }
  if (bias_gradient)
    backend_.run(ActivateBackward{{}, Activation::kNone, false, gradient, gradient, bias_gradient});
  gemms.find_input_gradient(gradient, value.gradient, addend);
}

// A value that several GEMMs read gathers its gradient in float32.
void Tape::linear_backward(Operand& input, const Weights& weights, const Tensor& gradient,
                           const Tensor& bias_gradient) {
  Value& value = *input.value;
  const Tensor earlier = value.gradient;
  if (!earlier) {
    value.gradient = value.readers > 1 ? backend_.temporary(gradient.rows, value.cols, DType::kFloat32)
                                       : narrow(gradient.rows, value.cols);
  }
  if (!input.kept && input.gemms.needs_input()) input.kept = value.remake();
  linear_backward(input.gemms, input.kept, weights, gradient, bias_gradient, value, earlier);
  added_gradient(weights.matrix);
}

void Tape::run(const Linear& op) {
  const Weights& weights = *op.weights;
  const Epilogue& epilogue = op.epilogue;
  const Index rows = op.input.rows;
  Operand input{value_of(op.input),
                op.input,
                {backend_, weights, options_.gradient_of, weights.outputs,
                 backend_.traits().trains_in_float8 && rows % 16 == 0}};
  if (input.value->is_stream) {
    input.kept = narrow(rows, op.input.cols);
    input.value = add_dropout_norm(op.input, op.prologue.norm, input.kept, op.prologue.normalized);
  }
  ++input.value->readers;
  expect_gradient(weights.matrix);

  const bool fuses = input.gemms.is_plain() && !epilogue.gated;
  const bool fuses_relu = fuses && epilogue.activation == Activation::kRelu;
  const bool activates = (epilogue.activation != Activation::kNone || epilogue.gated) && !fuses_relu;
  const Tensor gemm = activates || epilogue.residual ? narrow(rows, weights.outputs) : op.output;
  bool is_activated = false;
  if (fuses) {
    Gemm multiply = gemm_of(input.kept, weights, gemm);
    multiply.relu = fuses_relu;
    is_activated = activates && backend_.try_run({multiply, epilogue.activation, op.output, {}, {}});
    if (!is_activated) backend_.run(multiply);
  } else {
    input.gemms.forward(input.kept, gemm);
  }
  if (input.value->remake) input.gemms.forget_input();
  if (input.value->remake || !input.gemms.needs_input()) input.kept = {};

  if (epilogue.residual) {
    const Handle branch = produce(gemm, false);
    add_branch(epilogue.residual, gemm, branch, op.output, weights.bias);
    steps_.emplace_back(
        [this, input, &weights, branch]() mutable { linear_backward(input, weights, branch->gradient, {}); });
    return;
  }
  const Handle output = produce(op.output, false);
  if (activates && !is_activated)
    backend_.run(Activate{gemm, epilogue.activation, epilogue.gated, op.output});
  const Dropout dropout = optional_dropout(activates || fuses_relu ? options_.hidden_dropout : 0);
  drop(op.output, dropout);
  if (activates && options_.recompute) {
    output->remake = [this, gemm, dropout, activation = epilogue.activation, gated = epilogue.gated,
                      cols = op.output.cols] {
      Tensor again = narrow(gemm.rows, cols);
      backend_.run(Activate{gemm, activation, gated, again});
      drop(again, dropout);
      return again;
    };
  }
  ActivateBackward gradient{activates || fuses_relu ? gemm : Tensor(),
                            epilogue.activation,
                            epilogue.gated,
                            {},
                            {},
                            gradient_of(weights.bias)};
  const bool leaves_to_reader = gradient.input && !epilogue.gated && dropout.rate == 0;
  if (leaves_to_reader) {
    output->activation = epilogue.activation;
    output->pre_activation = gemm;
  }
  steps_.emplace_back(
      [this, input, &weights, output, dropout, leaves_to_reader, op = std::move(gradient)]() mutable {
        op.output_gradient = output->gradient;
        drop(op.output_gradient, dropout);
        op.input_gradient = op.gated ? narrow(op.input.rows, op.input.cols) : op.output_gradient;
        const bool differentiates =
            leaves_to_reader ? static_cast<bool>(output->pre_activation) : static_cast<bool>(op.input);
        if (differentiates) backend_.run(op);
        linear_backward(input, weights, op.input_gradient, differentiates ? Tensor() : op.bias_gradient);
      });
}

Tensor Tape::scattered(const Tensor& values, const Tensor& places, Index rows) {
  Tensor result = narrow(rows, values.cols);
  backend_.clear(result.data, rows * values.cols * size_of(result.dtype));
  backend_.run(CopyRows{values, result, places});
  return result;
}

// Returns the input's gradient.
Tensor Tape::output_backward(const Tensor& input, const OutputLayer& layer, const CrossEntropy& loss) {
  const Weights& weights = *layer.weights;
  const Index rows = input.rows;
  Tensor input_gradient = narrow(rows, input.cols);
  const Index padded = round_up(weights.outputs, kOutputMultiple);
  const Index chunks = ceil_div(rows * padded, backend_.traits().chunk_logits_of(padded));
  const Index even_rows = round_up(ceil_div(rows, chunks), 128);
  const Index chunk_rows = chunks > 1 ? std::min(even_rows, backend_.traits().chunk_rows) : even_rows;
  for (Index first = 0; first < rows; first += chunk_rows) {
    const Index count = std::min(chunk_rows, rows - first);
    const Tensor chunk = input.slice(first, count);
    CrossEntropy op = loss;
    op.logits = narrow(count, padded);
    op.labels = loss.labels.slice(first, count);
    op.weights = loss.weights.slice(first, count);
    op.losses = loss.losses.slice(first, count);
    LayerGemms gemms(backend_, weights, options_.gradient_of, padded);
    gemms.forward(chunk, op.logits);
    SoftCap cap{op.logits, layer.cap};
    if (layer.cap != 0) {
      backend_.run(cap);
      cap.values = copy_of(op.logits, op.logits.dtype);
    }
    backend_.run(op);
    if (layer.cap != 0) backend_.run(SoftCapBackward{cap, op.logits});
    Value part;
    part.gradient = input_gradient.slice(first, count);
    linear_backward(gemms, chunk, weights, op.logits, gradient_of(weights.bias), part, {});
    backend_.finish_gradients();  // The logits are large, and an embedding may add to the same matrix.
  }
  return input_gradient;
}

void Tape::backward(Tensor input, const OutputLayer& layer, const CrossEntropy& loss,
                    const ScoredRows& scored) {
  Tensor normalized = narrow(input.rows, input.cols);
  Handle value = add_dropout_norm(input, layer.norm, normalized, {});
  require(pending_.empty(), "tape: a residual sum does not lead to the loss");
  if (scored.rows) normalized = scattered(normalized, scored.places, scored.rows.rows);
  value->gradient = output_backward(normalized, layer, loss);
  if (scored.rows) value->gradient = scattered(value->gradient, scored.rows, input.rows);
  backend_.record_event(kLossEvent);
  expect_gradient(layer.weights->matrix);
  added_gradient(layer.weights->matrix);
  input = normalized = {};
  value.reset();
  values_.clear();
  for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  backend_.finish_gradients();
}

}  // namespace tolka::ops
