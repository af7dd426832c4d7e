// Rounds the inputs of a GEMM to FP8, with a block for each row, whose largest magnitude becomes 448. With
// NORMED they are float32, and go through a norm first. WIDTH is a multiple of 16.

#include "cuda/kernels/block_norm.cuh"

using T = Element<TYPE>;
constexpr int kThreads = kWideNormThreads;
constexpr int kPack = 16 / sizeof(T);
constexpr int kPacks = (WIDTH / kPack + kThreads - 1) / kThreads;

extern "C" __global__ void __launch_bounds__(kThreads) quantize_inputs(QuantizeInputsArguments q) {
  __shared__ float warp_largest[kThreads / kWarp];
  const NormalizeArguments& a = q.rows;
  const auto column_of = [](int pack) { return (pack * kThreads + threadIdx.x % kThreads) * kPack; };
  Pack<T, kPack> packs[kPacks] = {};
#if NORMED
  const BlockNorm<WIDTH, kThreads, 1> norm(a.norm);
  await_inputs();
  norm.run({row_of<float>(a.input, blockIdx.x), 0}, 1, [&](int, int column, const Pack<float, 4>& values) {
    packs[column / (4 * kThreads)] = values;
    if (a.wide_output.data != nullptr) store_pack(values, row_of<float>(a.wide_output, blockIdx.x) + column);
  });
#else
  await_inputs();
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    if (column_of(p) < WIDTH) packs[p] = load_pack<kPack>(row_of<T>(a.input, blockIdx.x) + column_of(p));
  }
#endif
  float largest = 0;
#pragma unroll
  for (int i = 0; i < kPacks * kPack; ++i)
    largest = fmaxf(largest, fabsf(widen(packs[i / kPack].at[i % kPack])));
  largest = warp_max(largest);
  if (threadIdx.x % kWarp == 0) warp_largest[threadIdx.x / kWarp] = largest;
  __syncthreads();
#pragma unroll
  for (const float other : warp_largest) largest = fmaxf(largest, other);

  const float factor = largest > 1e-30F ? kLargestFloat8 / largest : 0;
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    Pack<unsigned short, kPack / 2> pairs;
#pragma unroll
    for (int i = 0; i < kPack; i += 2)
      pairs.at[i / 2] = float8_pair(widen(packs[p].at[i]) * factor, widen(packs[p].at[i + 1]) * factor);
    if (column_of(p) < WIDTH)
      store_pack(pairs,
                 reinterpret_cast<unsigned short*>(row_of<Float8>(a.output, blockIdx.x) + column_of(p)));
  }
  if (threadIdx.x == 0) q.scales[blockIdx.x] = largest / kLargestFloat8;
}
