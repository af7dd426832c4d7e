// A whole linear layer for at most ROWS rows, where launches and latency cost more than arithmetic.
//
// Each warp computes COLUMNS outputs (with GATED, as many pairs) of every row. It first fetches all their
// weights into registers, which overlaps the kernel before it. A float32 input is normalised by every block
// for itself, into shared memory; any other is read where it lies. INPUTS is a multiple of the pack.

#include "cuda/kernels/row_norm.cuh"

using T = Element<TYPE>;
using Weight = Element<WEIGHT_TYPE>;
constexpr int kPack = 16 / sizeof(T);
constexpr int kSteps = (INPUTS / kPack + kWarp - 1) / kWarp;
constexpr int kSums = GATED ? 2 * COLUMNS : COLUMNS;

__device__ inline void stage_input(const ProductArguments& a, T* staged) {
  for (int index = threadIdx.x / kWarp; index < a.rows; index += WARPS) {
    WarpRow<INPUTS> row(row_of<float>(a.input, index));
    if (a.norm.gain != nullptr) row.normalize(a.norm);
    row.store(staged + index * INPUTS);
    if (blockIdx.x == 0 && a.normalized.data != nullptr) row.store(row_of<float>(a.normalized, index));
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(WARPS* kWarp) few_rows_product(ProductArguments a) {
  const int lane = threadIdx.x % kWarp;
  const int first_column = (blockIdx.x * WARPS + threadIdx.x / kWarp) * COLUMNS;
  const auto inside = [lane](int step) {
    return INPUTS % (kPack * kWarp) == 0 || (step * kWarp + lane) * kPack < INPUTS;
  };

  Pack<Weight, kPack> weights[kSums][kSteps];
#pragma unroll
  for (int s = 0; s < kSums; ++s) {
    const Weight* row =
        row_of<Weight>(a.weights, min(first_column + s % COLUMNS, a.outputs - 1) + s / COLUMNS * a.outputs);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (inside(step)) weights[s][step] = load_pack<kPack>(row + (step * kWarp + lane) * kPack);
    }
  }
  // In the end each lane finishes one output.
  const int own_row = lane / COLUMNS;
  const int own_column = first_column + lane % COLUMNS;
  const bool finishes = own_row < a.rows && own_column < a.outputs;
  float result = finishes && a.bias != nullptr ? a.bias[own_column] : 0;
  float factor = GATED && finishes && a.bias != nullptr ? a.bias[a.outputs + own_column] : 0;
  const bool scaled = WEIGHT_TYPE == kInt8 && finishes;
  const float scale = scaled ? a.scales[own_column] : 1;
  const float factor_scale = GATED && scaled ? a.scales[a.outputs + own_column] : 1;

  await_inputs();
  const float residual =
      finishes && a.residual.data != nullptr ? row_of<float>(a.residual, own_row)[own_column] : 0;
#if STAGED
  __shared__ Pack<T, kPack> staged[ROWS * INPUTS / kPack];
  stage_input(a, staged[0].at);
  const Rows input{staged, INPUTS};
#else
  const Rows input = a.input;
#endif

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
#pragma unroll
  for (int i = 0; i < ROWS * kSums; ++i) {
    const int r = i / kSums;
    const int s = i % kSums;
    const float total = warp_sum(sums[r][s]);
    if (lane != r * COLUMNS + s % COLUMNS) continue;
    if (s < COLUMNS) {
      result += total * scale;
    } else {
      factor += total * factor_scale;
    }
  }
  if (!finishes) return;
  result = activated<ACTIVATION>(result) * (GATED ? factor : 1) + residual;
  narrow(saturated<OUTPUT_TYPE>(result), row_of<Element<OUTPUT_TYPE>>(a.output, own_row)[own_column]);
}
