// A thread for each column of each span.

#include "cuda/kernels/activations.cuh"

extern "C" __global__ void ssru_scan(SsruScanArguments a) {
  await_inputs();
  const ops::AttentionSpan span = a.spans[blockIdx.x];
  const int column = blockIdx.y * blockDim.x + threadIdx.x;
  if (span.queries == 0 || column >= a.width) return;
  const int old_keys = span.keys - span.queries;
  const auto kept = [&](int key) { return row_of<float>(a.states, a.slots[span.first_key + key]) + column; };
  float state = a.slots != nullptr && old_keys > 0 ? *kept(old_keys - 1) : 0;
  for (int query = 0; query < span.queries; ++query) {
    const auto* gates = row_of<Element<TYPE>>(a.gates, span.first_query + query) + column;
    const float forget = sigmoid(widen(gates[a.width]));
    state = forget * state + (1 - forget) * widen(gates[0]);
    if (a.slots != nullptr) *kept(old_keys + query) = state;
    row_of<float>(a.stream, span.first_query + query)[column] += state < 0 ? 0 : state;
  }
}
