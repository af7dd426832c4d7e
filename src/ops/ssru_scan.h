// The simpler simple recurrent unit (SSRU), which small translators have in place of the decoder's
// self-attention.
#pragma once

#include "ops/attention.h"

namespace tolka::ops {

// Along each span's queries: f = sigmoid(forget), state = f * state + (1 - f) * input, and stream +=
// relu(state). The state starts from 0. With slots, it is kept where attention would keep a key, and a span
// goes on from that of the key before its queries.
struct SsruScan {
  const AttentionLayout* layout = nullptr;
  Tensor gates;   // [rows, 2 * width], in the activation type: the input, then the forget gate.
  Tensor states;  // With slots: float32 [any, width].
  Tensor stream;  // float32 [rows, width].
};

// For spans that start from 0. Rows outside every span are left undefined.
struct SsruScanBackward {
  const AttentionLayout* layout = nullptr;
  Tensor gates;
  Tensor output_gradient;  // Of relu(state), in the activation type.
  Tensor gates_gradient;
};

// Returns the stream: the same one, unless a tape must keep that.
Tensor ssru_scan(Backend& backend, const AttentionLayout& layout, const Tensor& gates, const Tensor& states,
                 const Tensor& stream);

void reference(const SsruScan& op);
void reference(const SsruScanBackward& op);

}  // namespace tolka::ops
