// For the kernels of training in which a warp meets one query and one key at a time.
#pragma once

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;
constexpr int kValues = (HEAD_SIZE + kWarp - 1) / kWarp;
constexpr int kGroup = HEADS / KV_HEADS;

// One head's vector, spread over a warp.
struct Vector {
  float at[kValues];

  __device__ static int column(int i) { return i * kWarp + threadIdx.x % kWarp; }
  __device__ static Vector load(const Rows& rows, int row, int head) {
    Vector result;
#pragma unroll
    for (int i = 0; i < kValues; ++i) {
      result.at[i] = column(i) < HEAD_SIZE ? widen(row_of<T>(rows, row)[head * HEAD_SIZE + column(i)]) : 0;
    }
    return result;
  }
  __device__ void store(const Rows& rows, int row, int head) const {
#pragma unroll
    for (int i = 0; i < kValues; ++i) {
      if (column(i) < HEAD_SIZE) narrow(at[i], row_of<T>(rows, row)[head * HEAD_SIZE + column(i)]);
    }
  }
  __device__ float dot(const Vector& other) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kValues; ++i) sum += at[i] * other.at[i];
    return warp_sum(sum);
  }
  __device__ void add(float factor, const Vector& other) {
#pragma unroll
    for (int i = 0; i < kValues; ++i) at[i] += factor * other.at[i];
  }
};

// Where the relative bias of a head and a distance lies.
__device__ inline int bias_index(const AttentionArguments& f, int head, int distance) {
  return f.buckets[max(-f.reach, min(distance, f.reach)) + f.reach] * HEADS + head;
}

// In base 2.
__device__ inline float score_of(const AttentionArguments& f, const Vector& query, const Vector& key,
                                 int head, int distance) {
  const float product = query.dot(key) * f.scale;
  return ((f.cap != 0 ? soft_capped(product, f.cap) : product) +
          (f.bias != nullptr ? f.bias[bias_index(f, head, distance)] : 0)) *
         kLog2E;
}

// The derivative of that score, in base e, by the product of the query and the key.
__device__ inline float slope_of(const AttentionArguments& f, const Vector& query, const Vector& key) {
  const float share = f.cap != 0 ? soft_capped(query.dot(key) * f.scale, f.cap) / f.cap : 0;
  return f.scale * (1 - share * share);
}

// Calls visit(span, head, index) for this warp's share of one head of a span's keys or queries.
template <bool kOfKeys, typename Visit>
__device__ inline void for_own_share(const PackedAttentionArguments& a, const Visit& visit) {
  constexpr int kHeads = kOfKeys ? KV_HEADS : HEADS;
  const unsigned task = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (task / a.shares / kHeads >= a.forward.span_count) return;
  const ops::AttentionSpan span = a.forward.spans[task / a.shares / kHeads];
  const int head = task / a.shares % kHeads;
  for (int index = task % a.shares; index < (kOfKeys ? span.keys : span.queries); index += a.shares)
    visit(span, head, index);
}

// What dropout multiplies a probability by.
__device__ inline float kept_share(const PackedAttentionArguments& a, int row, int head, int key) {
  return DROPPED ? a.dropout.factor_at(a.dropout.stream(row), ops::attention_column(head, key)) : 1;
}

// Of the exponentials of one head of a query over the keys [first, end), in base 2.
__device__ inline float log_sum_of(const AttentionArguments& f, const ops::AttentionSpan& span,
                                   const Vector& query, int head, int position, int first, int end) {
  float largest = kNoScore;
  float total = 0;
  for (int k = first; k < end; ++k) {
    const float score =
        score_of(f, query, Vector::load(f.kv, span.first_key + k, head / kGroup), head, k - position);
    const float top = fmaxf(largest, score);
    total = total * power_of_two(largest - top) + power_of_two(score - top);
    largest = top;
  }
  return largest + log2f(total);
}
