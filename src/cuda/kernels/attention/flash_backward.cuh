#pragma once

#include "cuda/kernels/attention/flash_scores.cuh"

// Registers cannot hold the gradients of a larger head, so that takes a turn for each part.
constexpr int kPartWidth = kWidth > 128 ? 128 : kWidth;

__device__ inline float dot_of_pairs(unsigned a, unsigned b) {
  return half_of_pair(a, 0) * half_of_pair(b, 0) + half_of_pair(a, 1) * half_of_pair(b, 1);
}

// Adds to the gradients of a warp's keys and values, from `row` on, what comes of a tile of queries, from
// `start` on. Each of the `logsumexp` is of two queries. Returns the scores' gradients, with a row for each
// key.
__device__ inline Left<STEP> key_tile_backward(const AttentionArguments& f, const ops::AttentionSpan& span,
                                               int head, const Left<kWidth>& keys, const Left<kWidth>& values,
                                               Tile queries, Tile incoming, const Pack<float, 4>* logsumexp,
                                               const Sight& sight, int row, int start,
                                               Sums<kPartWidth>& key_result, Sums<kPartWidth>& value_result,
                                               int first_column = 0) {
  const float scale = f.scale * kLog2E;
  const Pack<float, 4>* own_logsumexp = logsumexp + own_column() / 2;
  Sums<STEP> scores;
  Sums<STEP> gradients;
  multiply_by_rows(scores, keys, queries);
  multiply_by_rows(gradients, values, incoming);
  finish_gemm<1>(scores);
  Sums<STEP> slopes;
  cap_and_bias(f, Distances<true>(span, row, start), head, scores, slopes);
  sight.mask(scores, row, start);
#pragma unroll
  for (int block = 0; block < STEP / 8; ++block) {
    const Pack<float, 4> note = own_logsumexp[4 * block];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      scores.at[block][i] = power_of_two(scores.at[block][i] * scale - note.at[i % 2 * 2]);
  }
  finish_gemm<0>(gradients);
#pragma unroll
  for (int block = 0; block < STEP / 8; ++block) {
    const Pack<float, 4> note = own_logsumexp[4 * block];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      gradients.at[block][i] = scores.at[block][i] * (gradients.at[block][i] - note.at[i % 2 * 2 + 1]);
      if (CAPPED) gradients.at[block][i] *= slopes.at[block][i];
    }
  }
  const Left<STEP> probabilities = scores.narrowed();
  const Left<STEP> score_gradients = gradients.narrowed();
  add_by_columns(value_result, probabilities, incoming, first_column);
  add_by_columns(key_result, score_gradients, queries, first_column);
  finish_gemm<0>(value_result);
  finish_gemm<0>(key_result);
  return score_gradients;
}
