// A warp for each kRopeHeads heads of each row, which share their angles. A lane holds up to two pairs of
// each.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void apply_rope(RopeArguments a) {
  using T = Element<TYPE>;
  constexpr int kHalf = HEAD_SIZE / 2;
  constexpr int kPairs = (kHalf + kWarp - 1) / kWarp;
  const int task = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  const int row_tasks = (a.all_heads + kRopeHeads - 1) / kRopeHeads;
  const int row = task / row_tasks;
  const int first_head = task % row_tasks * kRopeHeads;
  const auto column = [](int pair) { return pair * kWarp + static_cast<int>(threadIdx.x % kWarp); };
  const auto inside = [&](int head, int pair) {
    return first_head + head < a.all_heads && column(pair) < kHalf;
  };
  float gains[2][kPairs][2];  // Of queries and of keys.
  float frequencies[kPairs];
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const int i = min(column(p), kHalf - 1);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      gains[0][p][half] = a.query_gain != nullptr ? a.query_gain[half * kHalf + i] : 1;
      gains[1][p][half] = a.key_gain != nullptr ? a.key_gain[half * kHalf + i] : 1;
    }
    frequencies[p] = a.frequencies != nullptr ? a.frequencies[i] : 0;
  }
  await_inputs();
  if (row >= a.rows) return;
  const int position = a.positions[row];
  T* x = row_of<T>(a.values, row) + first_head * HEAD_SIZE;
  float values[kRopeHeads][kPairs][2];
#pragma unroll
  for (int i = 0; i < kRopeHeads * kPairs * 2; ++i) {
    const int head = i / 2 / kPairs;
    const int p = i / 2 % kPairs;
    values[head][p][i % 2] = inside(head, p) ? widen(x[head * HEAD_SIZE + i % 2 * kHalf + column(p)]) : 0;
  }
  float sines[kPairs];
  float cosines[kPairs];
#pragma unroll
  for (int p = 0; p < kPairs; ++p) sincosf(position * frequencies[p], &sines[p], &cosines[p]);
#pragma unroll
  for (int head = 0; head < kRopeHeads; ++head) {
    const bool is_key = first_head + head >= a.query_heads;
    float squares = 0;
#pragma unroll
    for (const auto& pair : values[head]) squares += pair[0] * pair[0] + pair[1] * pair[1];
    const float norm = rsqrtf(warp_sum(squares) / HEAD_SIZE + a.epsilon);
    const float factor = (is_key ? a.key_gain : a.query_gain) != nullptr ? norm : 1;
#pragma unroll
    for (int p = 0; p < kPairs; ++p) {
      if (!inside(head, p)) continue;
      const float low = values[head][p][0] * (factor * (is_key ? gains[1][p][0] : gains[0][p][0]));
      const float high = values[head][p][1] * (factor * (is_key ? gains[1][p][1] : gains[0][p][1]));
      narrow(low * cosines[p] - high * sines[p], x[head * HEAD_SIZE + column(p)]);
      narrow(high * cosines[p] + low * sines[p], x[head * HEAD_SIZE + kHalf + column(p)]);
    }
  }
}
