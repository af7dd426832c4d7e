// A warp for each head of each row. A lane holds up to two pairs.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void apply_rope(RopeArguments a) {
  using T = Element<TYPE>;
  constexpr int kHalf = HEAD_SIZE / 2;
  constexpr int kPairs = (kHalf + kWarp - 1) / kWarp;
  const int task = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  const int row = task / a.all_heads;
  const int head = task % a.all_heads;
  const float* gain = head < a.query_heads ? a.query_gain : a.key_gain;
  float gains[kPairs][2];
  float frequencies[kPairs];
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const int i = min(p * kWarp + static_cast<int>(threadIdx.x % kWarp), kHalf - 1);
    gains[p][0] = gain != nullptr ? gain[i] : 1;
    gains[p][1] = gain != nullptr ? gain[kHalf + i] : 1;
    frequencies[p] = a.frequencies != nullptr ? a.frequencies[i] : 0;
  }
  await_inputs();
  if (row >= a.rows) return;
  const int position = a.positions[row];
  T* x = row_of<T>(a.values, row) + head * HEAD_SIZE;
  float low[kPairs];
  float high[kPairs];
  float squares = 0;
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const int i = p * kWarp + threadIdx.x % kWarp;
    low[p] = i < kHalf ? widen(x[i]) : 0;
    high[p] = i < kHalf ? widen(x[kHalf + i]) : 0;
    squares += low[p] * low[p] + high[p] * high[p];
  }
  const float factor = gain != nullptr ? rsqrtf(warp_sum(squares) / HEAD_SIZE + a.epsilon) : 1;
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const int i = p * kWarp + threadIdx.x % kWarp;
    if (i >= kHalf) continue;
    low[p] *= factor * gains[p][0];
    high[p] *= factor * gains[p][1];
    float sine;
    float cosine;
    sincosf(position * frequencies[p], &sine, &cosine);
    narrow(low[p] * cosine - high[p] * sine, x[i]);
    narrow(high[p] * cosine + low[p] * sine, x[kHalf + i]);
  }
}
