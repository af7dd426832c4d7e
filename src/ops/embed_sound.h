// Whisper's front end: two convolutions over three neighbouring frames, each with a GELU, and learned
// positions. The second has a stride of 2.
#pragma once

#include "ops/backend.h"

namespace tolka::ops {

struct EmbedSound {
  std::array<const Weights*, 2> convolutions{};  // Each [outputs, 3 taps * inputs], tap by tap.
  Tensor positions;                              // float32 [positions, width]. They are never trained.
  Tensor sound;                                  // float32 [frames, mel bins].
  std::vector<Index> frames;                     // Of each sequence.
  Tensor output;                                 // float32 [rows, width]. Spare rows become zeros.
};

void embed_sound(Backend& backend, const EmbedSound& op);

// The rest is what that shares with its backward pass.

// One tap of a convolution: which of its input's rows meet which of its outputs. Beyond the ends lie zeros.
struct Tap {
  Tap(const Tensor& input, Index stride, Index tap);

  Index first_output;
  Tensor inputs;  // One for each output from there on.
};

// The input of a convolution's GEMM.
Tensor unfold(Backend& backend, const Tensor& input, Index stride);
// Fills the op's output, with convolve(index of the convolution, unfolded input) for each GEMM and GELU.
void embed_each_sound(Backend& backend, const EmbedSound& op,
                      const std::function<Tensor(int, const Tensor&)>& convolve);

}  // namespace tolka::ops
