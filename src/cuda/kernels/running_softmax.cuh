#pragma once

#include "cuda/kernels/prelude.cuh"

// A sum of exponentials, kept relative to the largest value so far.
struct RunningSoftmax {
  float largest = kNoScore;
  float sum = 0;

  __device__ void raise_to(float value) {
    const float top = fmaxf(largest, value);
    sum *= __expf(largest - top);
    largest = top;
  }
  __device__ void add(float value) {
    raise_to(value);
    sum += __expf(value - largest);
  }
  // The first `count` of them. Returns their greatest.
  template <int kPack>
  __device__ float add(const Pack<float, kPack>& values, int count = kPack) {
    float top = negative_infinity();
#pragma unroll
    for (int i = 0; i < kPack; ++i) top = i < count ? fmaxf(top, values.at[i]) : top;
    raise_to(top);
#pragma unroll
    for (int i = 0; i < kPack; ++i) sum += i < count ? power_of_two((values.at[i] - largest) * kLog2E) : 0;
    return top;
  }
  __device__ void merge_warp() {
    raise_to(warp_max(largest));
    sum = warp_sum(sum);
  }
  __device__ float log_sum() const {
    return largest + logf(sum);
  }
};

// Calls visit(pack, values) for each pack of a row that falls to this thread of kThreads, in rising order and
// with several loads in flight.
template <int kThreads, typename T, typename Visit>
__device__ inline void stream_packs(const T* row, int packs, const Visit& visit) {
  constexpr int kPack = 16 / sizeof(T);
  constexpr int kInFlight = 4;
  for (int first = threadIdx.x; first < packs; first += kInFlight * kThreads) {
    Pack<T, kPack> loaded[kInFlight];
#pragma unroll
    for (int p = 0; p < kInFlight; ++p) {
      if (first + p * kThreads < packs) loaded[p] = load_pack<kPack>(row + (first + p * kThreads) * kPack);
    }
#pragma unroll
    for (int p = 0; p < kInFlight; ++p) {
      if (first + p * kThreads < packs) visit(first + p * kThreads, convert<float>(loaded[p]));
    }
  }
}
