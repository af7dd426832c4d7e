// A block for each row. It reads the row once for the softmax, and again, from the end that is still in the
// cache, to put the gradient in its place.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;
constexpr int kPack = 16 / sizeof(T);
constexpr int kWarps = THREADS / kWarp;
constexpr int kInFlight = 4;

// In base 2.
struct Totals {
  float largest;
  float sum;
  float logits;

  __device__ void raise_to(float value) {
    const float top = fmaxf(largest, value);
    sum *= power_of_two(largest - top);
    largest = top;
  }
  __device__ void merge_warp() {
    raise_to(warp_max(largest));
    sum = warp_sum(sum);
    logits = warp_sum(logits);
  }
  __device__ void add(Pack<float, kPack> values, int count) {
    float top = kNoScore;
#pragma unroll
    for (int i = 0; i < kPack; ++i) top = i < count ? fmaxf(top, values.at[i]) : top;
    raise_to(top * kLog2E);
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      if (i >= count) continue;
      sum += power_of_two(values.at[i] * kLog2E - largest);
      if (SMOOTHED) logits += values.at[i];
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) cross_entropy(CrossEntropyArguments a) {
  __shared__ Totals warps[kWarps];
  await_inputs();
  T* logits = row_of<T>(a.logits, blockIdx.x);
  const int label = a.labels[blockIdx.x];
  const float weight = a.weights[blockIdx.x];
  const float label_logit = widen(logits[label]);
  const int whole = a.classes / kPack;

  Totals totals{kNoScore, 0, 0};
  for (int first = threadIdx.x; first < whole; first += kInFlight * THREADS) {
    Pack<T, kPack> loaded[kInFlight];
#pragma unroll
    for (int p = 0; p < kInFlight; ++p) {
      if (first + p * THREADS < whole) loaded[p] = load_pack<kPack>(logits + (first + p * THREADS) * kPack);
    }
#pragma unroll
    for (int p = 0; p < kInFlight; ++p) {
      if (first + p * THREADS < whole) totals.add(convert<float>(loaded[p]), kPack);
    }
  }
  if (threadIdx.x == THREADS - 1 && a.classes % kPack != 0) {
    totals.add(convert<float>(load_pack<kPack>(logits + whole * kPack)), a.classes % kPack);
  }
  totals.merge_warp();
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = totals;
  __syncthreads();
  totals = threadIdx.x % kWarp < kWarps ? warps[threadIdx.x % kWarp] : Totals{kNoScore, 0, 0};
  totals.merge_warp();

  const float log_sum = totals.largest + log2f(totals.sum);
  const float share = a.smoothing / a.classes;
  if (threadIdx.x == 0) {
    a.losses[blockIdx.x] =
        weight * (log_sum / kLog2E - (1 - a.smoothing) * label_logit - share * totals.logits);
  }
  const float scale = weight * a.gradient_scale;
  for (int first = a.cols / kPack - 1 - threadIdx.x; first >= 0; first -= kInFlight * THREADS) {
    Pack<T, kPack> loaded[kInFlight];
#pragma unroll
    for (int p = 0; p < kInFlight; ++p) {
      if (first >= p * THREADS) loaded[p] = load_pack<kPack>(logits + (first - p * THREADS) * kPack);
    }
#pragma unroll
    for (int p = 0; p < kInFlight; ++p) {
      const int pack = first - p * THREADS;
      if (pack < 0) continue;
      Pack<float, kPack> values = convert<float>(loaded[p]);
#pragma unroll
      for (float& value : values.at) value = power_of_two(value * kLog2E - log_sum) * scale - share * scale;
      if (pack >= whole || pack == label / kPack) {
#pragma unroll
        for (int i = 0; i < kPack; ++i) {
          if (pack * kPack + i == label) values.at[i] -= (1 - a.smoothing) * scale;
          if (pack * kPack + i >= a.classes) values.at[i] = 0;
        }
      }
      store_pack(convert<T>(values), logits + pack * kPack);
    }
  }
}
