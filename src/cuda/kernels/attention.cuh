// What the attention kernels of decoding share: where a warp's queries and their keys lie.
//
// Keys of this very step are read from `fresh`, so no warp waits for another's store into the cache.
#pragma once

#include "cuda/kernels/prelude.cuh"

using T = Element<TYPE>;
constexpr int kValueOffset = KEY_HEADS * HEAD_SIZE;

// The op before this one writes no part of the layout, so that is read while it still runs.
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

  __device__ int cell_of(int key) const {
    return PAGED ? read_early(a.cells[span.first_key + key]) : span.first_key + key;
  }
  __device__ T* stored_key(int cell) const { return key_in(a.memory, cell); }
  __device__ const T* fresh_key(int key) const { return key_in(a.fresh, span.first_query + key - old_keys); }
  __device__ const T* source_of(int key, int cell) const {
    return FRESH && key >= old_keys ? fresh_key(key) : stored_key(cell);
  }

  __device__ bool hides(int key, int query) const {
    const int distance = key - (position + query);
    return key >= end || (a.causal && distance > 0) || (a.window > 0 && distance <= -a.window);
  }

  // Whether it is this task that copies its queries' own keys and values into the cache.
  __device__ bool stores_fresh() const { return FRESH && head % (HEADS / KEY_HEADS) == 0; }

 private:
  __device__ T* key_in(const Rows& rows, int row) const {
    return row_of<T>(rows, row) + head / (HEADS / KEY_HEADS) * HEAD_SIZE;
  }
};
