// QK norm and RoPE for one position, on the heads that WarpAttention holds in registers. Without ROPE it does
// nothing. A head has 64 or 128 elements, so that a lane holds both of each pair.
#pragma once

#include "cuda/kernels/attention/warp_attention.cuh"

class FusedRope {
  static constexpr int kHalf = HEAD_SIZE / 2;
  struct alignas(16) Table {
    float gains[2][HEAD_SIZE];  // Of queries and of keys.
    float cosines[kHalf];
    float sines[kHalf];
  };

 public:
  // For a whole block, of at least 64 threads. It may come before await_inputs().
  __device__ FusedRope(const RopeArguments& a, int row) : a_(a) {
#if ROPE
    __shared__ Table table;
    table_ = &table;
    const int i = threadIdx.x;
    if (i < kHalf) {
#pragma unroll
      for (int half = 0; half < HEAD_SIZE; half += kHalf) {
        table.gains[0][half + i] = a.query_gain != nullptr ? a.query_gain[half + i] : 1;
        table.gains[1][half + i] = a.key_gain != nullptr ? a.key_gain[half + i] : 1;
      }
      sincosf(a.frequencies != nullptr ? read_early(a.positions[row]) * a.frequencies[i] : 0, &table.sines[i],
              &table.cosines[i]);
    }
    __syncthreads();
#endif
  }

  __device__ void operator()(Pairs (&head)[kKeyPacks], bool is_key, bool changes) const {
#if ROPE
    const auto value = [&](int pack, int i) { return half_of_pair(head[pack].at[i / 2], i % 2); };
    float factor = 1;
    if ((is_key ? a_.key_gain : a_.query_gain) != nullptr) {
      float squares[kKeyPacks] = {};
#pragma unroll
      for (int i = 0; i < 8 * kKeyPacks; ++i) squares[i / 8] += value(i / 8, i % 8) * value(i / 8, i % 8);
#pragma unroll
      for (int p = 1; p < kKeyPacks; ++p) squares[0] += squares[p];
      factor = rsqrtf(warp_sum<4>(squares[0]) / HEAD_SIZE + a_.epsilon);
    }
#pragma unroll
    for (int quad = 0; quad < kKeyPacks; ++quad) {
      const int low = quad / 2;
      const int high = low + kKeyPacks / 2;
      const int column = 32 * low + threadIdx.x % 4 * 8 + quad % 2 * 4;
      const Pack<float, 4> low_gains = load_pack<4>(table_->gains[is_key] + column);
      const Pack<float, 4> high_gains = load_pack<4>(table_->gains[is_key] + kHalf + column);
      const Pack<float, 4> cosines = load_pack<4>(table_->cosines + column);
      const Pack<float, 4> sines = load_pack<4>(table_->sines + column);
      float lows[4];
      float highs[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float x = value(low, quad % 2 * 4 + i) * (factor * low_gains.at[i]);
        const float y = value(high, quad % 2 * 4 + i) * (factor * high_gains.at[i]);
        lows[i] = x * cosines.at[i] - y * sines.at[i];
        highs[i] = y * cosines.at[i] + x * sines.at[i];
      }
#pragma unroll
      for (int i = 0; changes && i < 2; ++i) {
        head[low].at[quad % 2 * 2 + i] = pack_pair(lows[2 * i], lows[2 * i + 1]);
        head[high].at[quad % 2 * 2 + i] = pack_pair(highs[2 * i], highs[2 * i + 1]);
      }
    }
#endif
  }

 private:
  const RopeArguments& a_;
  const Table* table_;
};
