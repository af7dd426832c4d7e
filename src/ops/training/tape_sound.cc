// The backward pass of Whisper's front end.

#include "ops/embed_sound.h"
#include "ops/training/activate.h"
#include "ops/training/tape.h"

namespace tolka::ops {
namespace {

struct Convolved {
  LayerGemms gemms;
  Tensor taps;
  Tensor sums;  // Before the GELU.
};

// The gradient of what a convolution with a stride of 2 has unfolded.
Tensor fold(Backend& backend, const Weights& weights, const Tensor& gradient, Index rows) {
  const Index cols = weights.inputs / 3;
  Tensor sums = backend.temporary(rows, cols, DType::kFloat32);
  backend.clear(sums.data, rows * cols * size_of(sums.dtype));
  for (Index index = 0; index < 3; ++index) {
    const Tap tap(sums, 2, index);
    if (tap.inputs.rows == 0) continue;
    backend.run(Gemm{{gradient.slice(tap.first_output, tap.inputs.rows)},
                     {weights.matrix.slice(0, weights.outputs).columns(index * cols, cols), true},
                     tap.inputs,
                     tap.inputs,
                     {},
                     {}});
  }
  return sums;
}

}  // namespace

void Tape::run(const EmbedSound& op) {
  const bool is_trained = static_cast<bool>(gradient_of(op.convolutions[0]->matrix));
  std::vector<Convolved> kept;  // Two for each sequence.
  embed_each_sound(backend_, op, [&](int index, const Tensor& taps) {
    const Weights& weights = *op.convolutions[index];
    Convolved done{
        {backend_, weights, options_.gradient_of, weights.outputs}, taps, narrow(taps.rows, weights.outputs)};
    done.gemms.forward(taps, done.sums);
    Tensor output = narrow(taps.rows, weights.outputs);
    backend_.run(Activate{done.sums, Activation::kGelu, false, output});
    if (is_trained) kept.push_back(std::move(done));
    return output;
  });
  const Dropout dropout = next_dropout();
  drop(op.output, dropout);
  const Handle output = produce(op.output, true);
  if (!is_trained) return;
  for (const Weights* weights : op.convolutions) expect_gradient(weights->matrix);
  steps_.emplace_back(
      [this, output, dropout, convolutions = op.convolutions, kept = std::move(kept)]() mutable {
        // Returns the gradient of its sums.
        const auto backward = [&](Convolved& done, const Weights& weights, const Tensor& wide_gradient) {
          Tensor gradient = copy_of(wide_gradient, done.sums.dtype);
          backend_.run(ActivateBackward{done.sums, Activation::kGelu, false, gradient, gradient,
                                        gradient_of(weights.bias)});
          done.gemms.add_parameter_gradients(done.taps, gradient, /*may_wait=*/false);
          return gradient;
        };
        drop(output->gradient, dropout);
        Index first = 0;
        for (size_t i = 0; i < kept.size(); i += 2) {
          const Tensor gradient =
              backward(kept[i + 1], *convolutions[1], output->gradient.slice(first, kept[i + 1].sums.rows));
          backward(kept[i], *convolutions[0], fold(backend_, *convolutions[1], gradient, kept[i].sums.rows));
          first += gradient.rows;
        }
        for (const Weights* weights : convolutions) added_gradient(weights->matrix);
      });
}

}  // namespace tolka::ops
