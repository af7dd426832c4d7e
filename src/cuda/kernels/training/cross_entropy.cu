// A block for each row. It reads the row once for the softmax, and again, from the end that is still in the
// cache, to put the gradient in its place.

#include "cuda/kernels/running_softmax.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;
constexpr int kPack = 16 / sizeof(T);
constexpr int kWarps = THREADS / kWarp;
constexpr int kInFlight = 4;

struct Totals {
  RunningSoftmax softmax;
  float logits = 0;

  __device__ void merge_warp() {
    softmax.merge_warp();
    logits = warp_sum(logits);
  }
  __device__ void add(const Pack<float, kPack>& values, int count) {
    softmax.add(values, count);
#pragma unroll
    for (int i = 0; SMOOTHED && i < kPack; ++i) logits += i < count ? values.at[i] : 0;
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) cross_entropy(CrossEntropyArguments a) {
  __shared__ Pack<float, 4> warps[kWarps];
  await_inputs();
  T* logits = row_of<T>(a.logits, blockIdx.x);
  const int label = a.labels[blockIdx.x];
  const float weight = a.weights[blockIdx.x];
  const float label_logit = widen(logits[label]);
  const int whole = a.classes / kPack;

  Totals totals;
  stream_packs<THREADS>(logits, whole,
                        [&](int, const Pack<float, kPack>& values) { totals.add(values, kPack); });
  if (threadIdx.x == THREADS - 1 && a.classes % kPack != 0) {
    totals.add(convert<float>(load_pack<kPack>(logits + whole * kPack)), a.classes % kPack);
  }
  totals.merge_warp();
  const int lane = threadIdx.x % kWarp;
  if (lane == 0) warps[threadIdx.x / kWarp] = {{totals.softmax.largest, totals.softmax.sum, totals.logits}};
  __syncthreads();
  totals = lane < kWarps ? Totals{{warps[lane].at[0], warps[lane].at[1]}, warps[lane].at[2]} : Totals{};
  totals.merge_warp();

  const float log_sum = totals.softmax.log_sum();
  const float share = a.smoothing / a.classes;
  if (threadIdx.x == 0) {
    a.losses[blockIdx.x] = weight * (log_sum - (1 - a.smoothing) * label_logit - share * totals.logits);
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
      for (float& value : values.at)
        value = power_of_two(value * kLog2E - log_sum * kLog2E) * scale - share * scale;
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
