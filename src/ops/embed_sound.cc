#include "ops/embed_sound.h"

#include "ops/copy_rows.h"
#include "ops/linear.h"
#include "ops/training/tape.h"

namespace tolka::ops {

Tap::Tap(const Tensor& input, Index stride, Index tap) : first_output(tap == 0 ? 1 : 0) {
  const Index end = std::min(ceil_div(input.rows, stride), ceil_div(input.rows + 1 - tap, stride));
  inputs = input.slice(first_output * stride + tap - 1, end - first_output);
  inputs.stride *= stride;
}

Tensor unfold(Backend& backend, const Tensor& input, Index stride) {
  const DType type = backend.traits().activation_type;
  Tensor taps = backend.temporary(ceil_div(input.rows, stride), 3 * input.cols, type);
  backend.clear(taps.data, taps.rows * taps.cols * size_of(type));
  for (Index index = 0; index < 3; ++index) {
    const Tap tap(input, stride, index);
    if (tap.inputs.rows == 0) continue;
    backend.run(
        CopyRows{tap.inputs,
                 taps.slice(tap.first_output, tap.inputs.rows).columns(index * input.cols, input.cols),
                 {}});
  }
  return taps;
}

void embed_each_sound(Backend& backend, const EmbedSound& op,
                      const std::function<Tensor(int, const Tensor&)>& convolve) {
  const Tensor& x = op.output;
  backend.clear(x.data, x.rows * x.cols * size_of(x.dtype));
  Index first_frame = 0;
  Index first = 0;
  for (const Index count : op.frames) {
    AddDropoutNorm add;
    add.branch =
        convolve(1, unfold(backend, convolve(0, unfold(backend, op.sound.slice(first_frame, count), 1)), 2));
    const Index positions = add.branch.rows;
    add.stream = op.positions.slice(0, positions);
    add.sum = x.slice(first, positions);
    add.output = backend.temporary(positions, x.cols, add.branch.dtype);
    add.moments = backend.temporary(positions, 2, DType::kFloat32);
    backend.run(add);
    first_frame += count;
    first += positions;
  }
}

void embed_sound(Backend& backend, const EmbedSound& op) {
  if (Tape* tape = Tape::of(backend)) return tape->run(op);
  embed_each_sound(backend, op, [&](int index, const Tensor& taps) {
    return linear(backend, taps, *op.convolutions[index], {}, {Activation::kGelu, false, {}});
  });
}

}  // namespace tolka::ops
