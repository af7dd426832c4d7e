// The simpler simple recurrent unit (SSRU), which small translators have in place of the decoder's
// self-attention.
#pragma once

#include "ops/attention.h"

namespace tolka::ops {

// Along each span's queries: f = sigmoid(forget), state = f * state + (1 - f) * input, and stream +=
// relu(state). The state starts from 0. With cells, it is kept where attention would keep a key, and a span
// goes on from that of the key before its queries.
struct Recur {
  const AttentionLayout* layout = nullptr;
  Tensor gates;   // [rows, 2 * width], in the activation type: the input, then the forget gate.
  Tensor states;  // With cells: float32 [any, width].
  Tensor stream;  // float32 [rows, width].
};

// For spans that start from 0. Rows outside every span are left undefined.
struct RecurGradient {
  const AttentionLayout* layout = nullptr;
  Tensor gates;
  Tensor output_gradient;  // Of relu(state), in the activation type.
  Tensor gates_gradient;
};

// Returns the stream: the same one, unless a tape must keep that.
Tensor recur(Backend& backend, const AttentionLayout& layout, const Tensor& gates, const Tensor& states,
             const Tensor& stream);

void reference(const Recur& op);
void reference(const RecurGradient& op);

}  // namespace tolka::ops
