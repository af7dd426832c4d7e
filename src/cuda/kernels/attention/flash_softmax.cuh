// The running softmax of flash attention's forward pass, for a lane's two rows. Scores are kept in base 2.
#pragma once

#include "cuda/kernels/attention/flash.cuh"

struct FlashSoftmax {
  float scale;
  float largest[2] = {kNoScore, kNoScore};
  float total[2] = {0, 0};  // Of this lane's columns.
  float factors[2];         // By which the last tile has shrunk all before it.

  __device__ explicit FlashSoftmax(const AttentionArguments& f) : scale(f.scale * kLog2E) {}

  // Turns scores into weights.
  __device__ void add(Sums<STEP>& scores) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float top = negative_infinity();
#pragma unroll
      for (auto& block : scores.at) top = fmaxf(top, fmaxf(block[2 * half], block[2 * half + 1]));
      top = fmaxf(largest[half], warp_max<4>(top) * scale);
      factors[half] = power_of_two(largest[half] - top);
      largest[half] = top;
      total[half] *= factors[half];
#pragma unroll
      for (int i = 2 * half; i < 2 * half + 2; ++i) {
#pragma unroll
        for (auto& block : scores.at) total[half] += block[i] = power_of_two(block[i] * scale - top);
      }
    }
  }

  __device__ void rescale(Sums<kWidth>& output) const {
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) output.at[i / 4][i % 4] *= factors[i % 4 / 2];
  }

  // Of a warp's rows from `first` on, `count` exist.
  __device__ void store(const PackedAttentionArguments& a, const Sums<kWidth>& output, int first, int count,
                        int head) const {
    float inverse[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float sum = warp_sum<4>(total[half]);
      inverse[half] = sum == 0 ? 0 : __fdividef(1, sum);
      if (a.log_sums != nullptr && own_column() == 0 && own_row(half) < count)
        a.log_sums[head * a.rows + first + own_row(half)] = largest[half] + __log2f(sum);
    }
    output.store(a.forward.output, first, count, head, inverse[0], inverse[1]);
  }
};
