// The soft cap and the relative bias, on a warp's scores that are still to be scaled.
#pragma once

#include "cuda/kernels/attention/flash.cuh"
#include "cuda/kernels/attention/relative_bias.cuh"

// How far each score's key lies after its query. The rows are queries, or with kKeysHeld keys.
template <bool kKeysHeld>
struct Distances {
  int first;

  __device__ Distances(const ops::AttentionSpan& span, int row, int start)
      : first((kKeysHeld ? row - start : start - row) - (span.keys - span.queries)) {}

  __device__ int of(int i) const {
    const int across = i / 4 * 8 + own_column() + i % 2 - own_row(i / 2 % 2);
    return kKeysHeld ? first - across : first + across;
  }
  // Then all are in the same bucket.
  __device__ bool are_beyond(int reach) const {
    return first - (kKeysHeld ? STEP : 16) >= reach || first + (kKeysHeld ? 16 : STEP) <= -reach;
  }
};

// With CAPPED, `slopes` gets the cap's derivatives.
template <bool kKeysHeld>
__device__ inline void cap_and_bias(const AttentionArguments& f, Distances<kKeysHeld> distances, int head,
                                    Sums<STEP>& scores, Sums<STEP>& slopes) {
  const float inverse = 1 / f.scale;
#pragma unroll
  for (int i = 0; CAPPED && i < STEP / 2; ++i) {
    float& score = scores.at[i / 4][i % 4];
    score = soft_capped(score, f.cap / f.scale);
    const float share = score * (f.scale / f.cap);
    slopes.at[i / 4][i % 4] = 1 - share * share;
  }
  if (BUCKETS == 0) return;
  if (distances.are_beyond(f.reach)) {
    const float bias = relative_bias(f, distances.first, head) * inverse;
#pragma unroll
    for (int i = 0; i < STEP / 2; ++i) scores.at[i / 4][i % 4] += bias;
    return;
  }
#pragma unroll
  for (int i = 0; i < STEP / 2; ++i)
    scores.at[i / 4][i % 4] += relative_bias(f, distances.of(i), head) * inverse;
}
