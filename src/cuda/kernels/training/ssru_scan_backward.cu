// A thread for each column of each span. It goes forward to find the states again, and then back.

#include "cuda/kernels/activations.cuh"
#include "cuda/kernels/training_arguments.h"

extern "C" __global__ void ssru_scan_backward(SsruScanBackwardArguments a) {
  using T = Element<TYPE>;
  await_inputs();
  const ops::AttentionSpan span = a.spans[blockIdx.x];
  const int column = blockIdx.y * blockDim.x + threadIdx.x;
  if (column >= a.width) return;
  const int end = span.first_query + span.queries;
  float state = 0;
  for (int row = span.first_query; row < end; ++row) {
    const T* gates = row_of<T>(a.gates, row) + column;
    const float forget = sigmoid(widen(gates[a.width]));
    state = forget * state + (1 - forget) * widen(gates[0]);
    row_of<float>(a.states, row)[column] = state;
  }
  float gradient = 0;
  for (int row = end - 1; row >= span.first_query; --row) {
    const T* gates = row_of<T>(a.gates, row) + column;
    const float forget = sigmoid(widen(gates[a.width]));
    if (state > 0) gradient += widen(row_of<T>(a.output_gradient, row)[column]);
    state = row > span.first_query ? row_of<float>(a.states, row - 1)[column] : 0;
    T* result = row_of<T>(a.gates_gradient, row) + column;
    narrow(gradient * (1 - forget), result[0]);
    narrow(gradient * (1 - forget) * forget * (state - widen(gates[0])), result[a.width]);
    gradient *= forget;
  }
}
