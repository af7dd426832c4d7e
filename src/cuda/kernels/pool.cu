// A thread for each column of each span.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void pool(PoolArguments a) {
  using ops::Pooling;
  await_inputs();
  const ops::AttentionSpan span = a.spans[blockIdx.x];
  const int column = blockIdx.y * blockDim.x + threadIdx.x;
  if (column >= a.width) return;
  const auto state = [&](int token) { return row_of<float>(a.states, span.first_query + token)[column]; };
  float result = state(a.pooling == Pooling::kLast ? span.queries - 1 : 0);
  if (a.pooling == Pooling::kMax) {
#pragma unroll 16
    for (int token = 1; token < span.queries; ++token) {
      const float value = state(token);
      result = value > result || value != value ? value : result;
    }
  } else if (a.pooling != Pooling::kFirst && a.pooling != Pooling::kLast) {
    const bool is_weighted = a.pooling == Pooling::kWeightedMean;
#pragma unroll 16
    for (int token = 1; token < span.queries; ++token) result += (is_weighted ? token + 1 : 1) * state(token);
    const float count = span.queries;
    result /= is_weighted ? count * (count + 1) / 2 : a.pooling == Pooling::kMean ? count : sqrtf(count);
  }
  row_of<float>(a.output, blockIdx.x)[column] = result;
}
