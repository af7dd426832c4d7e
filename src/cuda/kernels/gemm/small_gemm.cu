// Each warp computes COLUMNS outputs (with GATED, as many pairs) of every row. See small_gemm.cuh.

#include "cuda/kernels/gemm/small_gemm.cuh"

constexpr int kSteps = (INPUTS / kPack + kWarp - 1) / kWarp;

extern "C" __global__ void __launch_bounds__(WARPS* kWarp) small_gemm(GemmArguments a) {
  const int lane = threadIdx.x % kWarp;
  const int first_column = (blockIdx.x * WARPS + threadIdx.x / kWarp) * COLUMNS;
  const auto inside = [lane](int step) {
    return INPUTS % (kPack * kWarp) == 0 || (step * kWarp + lane) * kPack < INPUTS;
  };

  Pack<Weight, kPack> weights[kSums][kSteps];
#pragma unroll
  for (int s = 0; s < kSums; ++s) {
    const Weight* row = weights_of(a, first_column + s % COLUMNS, s >= COLUMNS);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (inside(step)) weights[s][step] = load_pack<kPack>(row + (step * kWarp + lane) * kPack);
    }
  }
  Result result(a, lane / COLUMNS, first_column + lane % COLUMNS);
  const Input awaited(a);
  await_inputs();
  result.fetch_residual();
  const Rows input = awaited.read();

  float sums[ROWS][kSums] = {};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (!inside(step)) continue;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const Pack<T, kPack> x =
          load_pack<kPack>(row_of<T>(input, min(r, a.rows - 1)) + (step * kWarp + lane) * kPack);
#pragma unroll
      for (int i = 0; i < kPack * kSums; ++i) {
        sums[r][i % kSums] += widen(x.at[i / kSums]) * widen(weights[i % kSums][step].at[i / kSums]);
      }
    }
  }
  float totals[2] = {};
#pragma unroll
  for (int i = 0; i < ROWS * kSums; ++i) {
    const int r = i / kSums;
    const int s = i % kSums;
    const float total = warp_sum(sums[r][s]);
    if (lane == r * COLUMNS + s % COLUMNS) totals[s / COLUMNS] = total;
  }
  if (result.is_inside()) result.store(totals[0], totals[1]);
}
