// A warp for each kRopeHeads heads of each row, which share their angles. A lane holds up to four pairs of
// each. Elements that are not rotated are paired too, with an angle of 0.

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
  constexpr int kTurned = ROTARY_SIZE / 2;
  const auto element = [](int i, int half) {
    return i < kTurned ? half * kTurned + i : i + (half == 0 ? kTurned : kHalf);
  };
  float gains[2][kPairs][2];     // Of queries and of keys.
  float frequencies[2][kPairs];  // Of short sequences and of long ones.
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const int i = min(column(p), kHalf - 1);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      gains[0][p][half] = a.query_gain != nullptr ? a.query_gain[element(i, half)] : 1;
      gains[1][p][half] = a.key_gain != nullptr ? a.key_gain[element(i, half)] : 1;
    }
    frequencies[0][p] = a.frequencies != nullptr && i < kTurned ? a.frequencies[i] : 0;
    frequencies[1][p] = a.long_frequencies != nullptr && i < kTurned ? a.long_frequencies[i] : 0;
  }
  await_inputs();
  if (row >= a.rows) return;
  const bool is_long = a.positions[row] >= ops::kLongPosition;
  const int position = a.positions[row] % ops::kLongPosition;
  T* x = row_of<T>(a.values, row) + first_head * HEAD_SIZE;
  float values[kRopeHeads][kPairs][2];
#pragma unroll
  for (int i = 0; i < kRopeHeads * kPairs * 2; ++i) {
    const int head = i / 2 / kPairs;
    const int p = i / 2 % kPairs;
    values[head][p][i % 2] = inside(head, p) ? widen(x[head * HEAD_SIZE + element(column(p), i % 2)]) : 0;
  }
  float sines[kPairs];
  float cosines[kPairs];
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    sincosf(position * (is_long ? frequencies[1][p] : frequencies[0][p]), &sines[p], &cosines[p]);
    sines[p] *= a.factor;
    if (column(p) < kTurned) cosines[p] *= a.factor;
  }
  const auto rotate = [&](float(&pairs)[kPairs][2]) {
#pragma unroll
    for (int p = 0; p < kPairs; ++p) {
      const float low = pairs[p][0];
      pairs[p][0] = low * cosines[p] - pairs[p][1] * sines[p];
      pairs[p][1] = pairs[p][1] * cosines[p] + low * sines[p];
    }
  };
#pragma unroll
  for (int head = 0; head < kRopeHeads; ++head) {
    if (NORMS_LAST) rotate(values[head]);
    const bool is_key = first_head + head >= a.query_heads;
    float squares = 0;
#pragma unroll
    for (const auto& pair : values[head]) squares += pair[0] * pair[0] + pair[1] * pair[1];
    const float norm = rsqrtf(warp_sum(squares) / HEAD_SIZE + a.epsilon);
    const float factor = (is_key ? a.key_gain : a.query_gain) != nullptr ? norm : 1;
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i)
      values[head][i / 2][i % 2] *= factor * (is_key ? gains[1][i / 2][i % 2] : gains[0][i / 2][i % 2]);
    if (!NORMS_LAST) rotate(values[head]);
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i) {
      if (inside(head, i / 2))
        narrow(values[head][i / 2][i % 2], x[head * HEAD_SIZE + element(column(i / 2), i % 2)]);
    }
  }
}
