// What the attention kernels of decoding share: where a warp's queries and their keys lie.
//
// Keys of this very step are read from `new_kv`, so no warp waits for another's store into the KV cache.
#pragma once

#include "cuda/kernels/attention/relative_bias.cuh"

using T = Element<TYPE>;
constexpr int kValueOffset = KV_HEADS * HEAD_SIZE;

// No op of this pass writes the layout, so that is read while the kernel before still runs.
__device__ inline int read_early(const int& value) {
  return *static_cast<const volatile int*>(&value);
}
__device__ inline ops::AttentionSpan read_early(const ops::AttentionSpan& span) {
  return {read_early(span.first_query), read_early(span.queries), read_early(span.first_key),
          read_early(span.keys)};
}

// One head of up to QUERIES queries of one span, so that the beams of a request read their source's keys
// once.
struct Task {
  const AttentionArguments& a;
  ops::AttentionSpan span;
  int head;
  int count = min(QUERIES, span.queries - static_cast<int>(blockIdx.y) * QUERIES);  // May be 0 or less.
  int old_keys = span.keys - span.queries;
  int position = old_keys + blockIdx.y * QUERIES;  // Of the first query.
  int begin = a.window > 0 ? max(0, position + 1 - a.window) : 0;
  int end = a.causal ? position + count : span.keys;

  __device__ Task(const AttentionArguments& a, int index)
      : a(a), span(read_early(a.spans[index / HEADS])), head(index % HEADS) {}

  // In the queries or the output.
  __device__ T* head_of(const Rows& rows, int query) const {
    return row_of<T>(rows, span.first_query + blockIdx.y * QUERIES + query) + head * HEAD_SIZE;
  }

  __device__ int slot_of(int key) const {
    return PAGED ? read_early(a.slots[span.first_key + key]) : span.first_key + key;
  }
  __device__ T* stored_key(int slot) const { return key_in(a.kv, slot); }
  __device__ const T* new_key(int key) const { return key_in(a.new_kv, span.first_query + key - old_keys); }
  __device__ const T* source_of(int key, int slot) const {
    return NEW_KV && key >= old_keys ? new_key(key) : stored_key(slot);
  }

  __device__ bool hides(int key, int query) const {
    const int distance = key - (position + query);
    return key >= end || (a.causal && distance > 0) || (a.window > 0 && distance <= -a.window);
  }

  // Whether it is this task that copies its queries' own keys and values into the KV cache.
  __device__ bool stores_new_kv() const { return NEW_KV && head % (HEADS / KV_HEADS) == 0; }

 private:
  __device__ T* key_in(const Rows& rows, int row) const {
    return row_of<T>(rows, row) + head / (HEADS / KV_HEADS) * HEAD_SIZE;
  }
};
