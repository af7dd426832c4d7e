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
  __device__ void merge_warp() {
    raise_to(warp_max(largest));
    sum = warp_sum(sum);
  }
  __device__ float log_sum() const { return largest + logf(sum); }
};
