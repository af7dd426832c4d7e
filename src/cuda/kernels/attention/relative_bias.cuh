#pragma once

#include "cuda/kernels/prelude.cuh"

// T5's, for a key that lies `distance` after its query.
__device__ inline int bucket_of(const AttentionArguments& a, int distance) {
  return a.buckets[max(-a.reach, min(distance, a.reach)) + a.reach];
}
__device__ inline float relative_bias(const AttentionArguments& a, int distance, int head) {
  return a.bias[bucket_of(a, distance) * HEADS + head];
}
