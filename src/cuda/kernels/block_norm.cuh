#pragma once

#include "cuda/kernels/prelude.cuh"

// Normalises up to kRows rows of kWidth floats, a multiple of 4, in the registers of a block's first
// kThreads. It is made before await_inputs(), since it reads the gains.
template <int kWidth, int kThreads, int kRows>
class BlockNorm {
  static constexpr int kPacks = (kWidth / 4 + kThreads - 1) / kThreads;
  using Floats = Pack<float, 4>;

 public:
  __device__ explicit BlockNorm(const NormArguments& norm) : norm_(norm) {
#pragma unroll
    for (int i = 0; i < kPacks; ++i) gains_[i] = inside(i) ? load_pack<4>(norm.gain + column(i)) : Floats{};
  }

  // Calls store(row, column, four values) for this thread's part of the first `count` rows.
  template <typename Store>
  __device__ void run(const Rows& input, int count, const Store& store) const {
    __shared__ float warp_sums[2][kRows][kThreads / kWarp];
    Floats values[kRows][kPacks];
    float means[kRows] = {};
    float squares[kRows] = {};
#pragma unroll
    for (int i = 0; i < kRows * kPacks; ++i) {
      const int row = i / kPacks;
      values[row][i % kPacks] = row < count && inside(i % kPacks)
                                    ? load_pack<4>(row_of<float>(input, row) + column(i % kPacks))
                                    : Floats{};
    }
    if (norm_.centered) {
#pragma unroll
      for (int i = 0; i < kRows * kPacks * 4; ++i)
        means[i / 4 / kPacks] += values[i / 4 / kPacks][i / 4 % kPacks].at[i % 4];
      average(means, warp_sums[0]);
    }
#pragma unroll
    for (int i = 0; i < kRows * kPacks * 4; ++i) {
      const int row = i / 4 / kPacks;
      float& value = values[row][i / 4 % kPacks].at[i % 4];
      value -= means[row];
      if (inside(i / 4 % kPacks)) squares[row] += value * value;
    }
    average(squares, warp_sums[1]);
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      if (!inside(i)) continue;
      const Floats bias = norm_.bias != nullptr ? load_pack<4>(norm_.bias + column(i)) : Floats{};
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const float factor = rsqrtf(squares[row] + norm_.epsilon);
        Floats& pack = values[row][i];
#pragma unroll
        for (int j = 0; j < 4; ++j)
          pack.at[j] = (pack.at[j] * factor * gains_[i].at[j] + bias.at[j]) * norm_.scale;
        if (row < count) store(row, column(i), pack);
      }
    }
  }

 private:
  __device__ static int column(int pack) {
    return (pack * kThreads + threadIdx.x % kThreads) * 4;
  }
  __device__ static bool inside(int pack) {
    return kWidth % (4 * kThreads) == 0 || column(pack) < kWidth;
  }

  // Turns each thread's sums into the means of whole rows.
  __device__ static void average(float (&sums)[kRows], float (&warp_sums)[kRows][kThreads / kWarp]) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const float sum = warp_sum(sums[row]);
      if (threadIdx.x % kWarp == 0) warp_sums[row][threadIdx.x / kWarp] = sum;
    }
    sync_first_threads<kThreads>();
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      float total = 0;
#pragma unroll
      for (const float sum : warp_sums[row]) total += sum;
      sums[row] = total * (1.0F / kWidth);
    }
  }

  const NormArguments& norm_;
  Floats gains_[kPacks];
};
