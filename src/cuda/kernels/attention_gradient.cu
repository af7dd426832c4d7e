// The gradient of attention with no tensor cores: for float32, a relative bias, any head size and any GPU.
//
// It runs twice. First a warp takes one head of one query, and leaves notes on it. Then, with KEYS, a warp
// takes one head of one key, and meets the queries that see it.

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/training_arguments.h"

using T = Element<TYPE>;
constexpr int kValues = (HEAD_SIZE + kWarp - 1) / kWarp;
constexpr int kGroup = HEADS / KEY_HEADS;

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
  return (query.dot(key) * f.scale + (f.bias != nullptr ? f.bias[bias_index(f, head, distance)] : 0)) *
         kLog2E;
}

__device__ inline void undo_query(const PackedAttentionArguments& a, const ops::AttentionSpan& span, int head,
                                  int index) {
  const AttentionArguments& f = a.forward;
  const int row = span.first_query + index;
  const int position = span.keys - span.queries + index;
  const int first = f.window > 0 ? max(0, position + 1 - f.window) : 0;
  const int end = f.causal ? position + 1 : span.keys;
  const Vector query = Vector::load(f.queries, row, head);
  const Vector incoming = Vector::load(a.output_gradient, row, head);
  const float mean = incoming.dot(Vector::load(f.output, row, head));
  float largest = kNoScore;
  float total = 0;
  for (int k = first; k < end; ++k) {
    const float score =
        score_of(f, query, Vector::load(f.memory, span.first_key + k, head / kGroup), head, k - position);
    const float top = fmaxf(largest, score);
    total = total * power_of_two(largest - top) + power_of_two(score - top);
    largest = top;
  }
  const float log_sum = largest + log2f(total);
  Vector result = {};
  for (int k = first; k < end; ++k) {
    const Vector key = Vector::load(f.memory, span.first_key + k, head / kGroup);
    const Vector value = Vector::load(f.memory, span.first_key + k, KEY_HEADS + head / kGroup);
    const float gradient =
        power_of_two(score_of(f, query, key, head, k - position) - log_sum) * (incoming.dot(value) - mean);
    result.add(gradient * f.scale, key);
    if (f.bias != nullptr && threadIdx.x % kWarp == 0)
      row_of<float>(a.bias_parts, row)[bias_index(f, head, k - position)] += gradient;
  }
  result.store(a.query_gradient, row, head);
  if (threadIdx.x % kWarp == 0)
    store_pack(Pack<float, 2>{{log_sum, mean}}, a.notes + 2 * (head * a.rows + row));
}

__device__ inline void undo_key(const PackedAttentionArguments& a, const ops::AttentionSpan& span,
                                int key_head, int index) {
  const AttentionArguments& f = a.forward;
  const int level = index - (span.keys - span.queries);  // The query at this key's position.
  const int end = f.window > 0 ? min(span.queries, level + f.window) : span.queries;
  const Vector key = Vector::load(f.memory, span.first_key + index, key_head);
  const Vector value = Vector::load(f.memory, span.first_key + index, KEY_HEADS + key_head);
  Vector key_gradient = {};
  Vector value_gradient = {};
  for (int head = key_head * kGroup; head < (key_head + 1) * kGroup; ++head) {
    for (int q = f.causal ? max(0, level) : 0; q < end; ++q) {
      const int row = span.first_query + q;
      const Vector query = Vector::load(f.queries, row, head);
      const Vector incoming = Vector::load(a.output_gradient, row, head);
      const Pack<float, 2> notes = load_pack<2>(a.notes + 2 * (head * a.rows + row));
      const float probability = power_of_two(score_of(f, query, key, head, level - q) - notes.at[0]);
      value_gradient.add(probability, incoming);
      key_gradient.add(probability * (incoming.dot(value) - notes.at[1]) * f.scale, query);
    }
  }
  key_gradient.store(a.memory_gradient, span.first_key + index, key_head);
  value_gradient.store(a.memory_gradient, span.first_key + index, KEY_HEADS + key_head);
}

extern "C" __global__ void attention_gradient(PackedAttentionArguments a) {
  constexpr int kHeads = KEYS ? KEY_HEADS : HEADS;
  await_inputs();
  const unsigned task = blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (task / a.shares / kHeads >= a.forward.span_count) return;
  const ops::AttentionSpan span = a.forward.spans[task / a.shares / kHeads];
  const int head = task / a.shares % kHeads;
  for (int index = task % a.shares; index < (KEYS ? span.keys : span.queries); index += a.shares) {
    KEYS ? undo_key(a, span, head, index) : undo_query(a, span, head, index);
  }
}
