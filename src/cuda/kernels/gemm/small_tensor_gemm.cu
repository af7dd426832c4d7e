// A block computes COLUMNS outputs (with GATED, as many pairs) of every row on tensor cores, and its warps
// share the inputs between them. See small_gemm.cuh.
//
// The order of a sum's terms is free. So lane 4 g + t takes 8 neighbouring inputs, of row g of both factors,
// and nothing is transposed.

#include "cuda/kernels/gemm/small_gemm.cuh"
#include "cuda/kernels/tensor_cores.cuh"

constexpr int kStride = WARPS * 4 * kPack;
constexpr int kSteps = (INPUTS + kStride - 1) / kStride;
constexpr int kTiles = kSums / 8;
using Pairs = Pack<unsigned, 4>;

__device__ inline Pairs load_pairs(const T* source) {
  return load_pack<4>(reinterpret_cast<const unsigned*>(source));
}

template <typename Byte>
__device__ inline Pairs load_pairs(const Byte* source) {
  const Pack<float, kPack> values = convert<float>(load_pack<kPack>(source));
  Pairs pairs;
#pragma unroll
  for (int i = 0; i < 4; ++i) pairs.at[i] = pack_pair(values.at[2 * i], values.at[2 * i + 1]);
  return pairs;
}

extern "C" __global__ void __launch_bounds__(WARPS* kWarp) small_tensor_gemm(GemmArguments a) {
  __shared__ Pack<float, 2> parts[WARPS][ROWS][kSums / 2];
  let_next_start();
  const int warp = threadIdx.x / kWarp;
  const int own_row = threadIdx.x % kWarp / 4;
  const int first_input = (4 * warp + threadIdx.x % 4) * kPack;
  const auto load = [first_input](const auto* row, int step) {
    const int place = first_input + step * kStride;
    return INPUTS % kStride == 0 || place < INPUTS ? load_pairs(row + place) : Pairs{};
  };

  Pairs weights[kTiles][kSteps];
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) {
    const Weight* row =
        weights_of(a, blockIdx.x * COLUMNS + 8 * tile % COLUMNS + own_row, 8 * tile >= COLUMNS);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) weights[tile][step] = load(row, step);
  }
  const int row = threadIdx.x / COLUMNS;
  const int column = threadIdx.x % COLUMNS;
  Result result(a, row, blockIdx.x * COLUMNS + column);
  const Input awaited(a);
  await_inputs();
  result.fetch_residual();
  const Rows input = awaited.read();

  const int last_row = count_rows(a) - 1;
  float sums[kTiles][4] = {};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const Pairs upper = load(row_of<T>(input, min(own_row, last_row)), step);
    const Pairs lower = ROWS > 8 ? load(row_of<T>(input, min(own_row + 8, last_row)), step) : Pairs{};
#pragma unroll
    for (int i = 0; i < 2 * kTiles; ++i) {
      const int k = i / kTiles * 2;
      const Pairs& right = weights[i % kTiles][step];
      multiply_add(sums[i % kTiles], {upper.at[k], lower.at[k], upper.at[k + 1], lower.at[k + 1]},
                   right.at[k], right.at[k + 1]);
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * kTiles; ++i) {
    const float* pair = sums[i / 2] + i % 2 * 2;
    if (own_row + i % 2 * 8 < ROWS)
      parts[warp][own_row + i % 2 * 8][i / 2 * 4 + threadIdx.x % 4] = {{pair[0], pair[1]}};
  }
  __syncthreads();
  if (!result.is_inside()) return;
  float totals[2] = {};
#pragma unroll
  for (int i = 0; i < (GATED ? 2 : 1) * WARPS; ++i)
    totals[i / WARPS] += parts[i % WARPS][row][(i / WARPS * COLUMNS + column) / 2].at[column % 2];
  result.store(totals[0], totals[1]);
}
