// The gradient of attention over short spans, in one pass. See flash.cuh.
//
// A block has a whole head of a span, and takes up to 64 keys and 64 queries at a time into shared memory, in
// tiles of 16. Each warp finds the gradients of one tile of keys and values. It leaves those of the scores in
// its values' place, and from there each warp then finds those of one tile of queries.

#include "cuda/kernels/attention/flash_backward.cuh"

static_assert(STEP == 16 && kWidth <= 64 && HEADS == KV_HEADS, "");

// A tile for each warp.
struct Tiles {
  char bytes[WARPS][kTileBytes];

  __device__ Tile operator[](int i) const { return {shared_address(bytes[i])}; }
  __device__ unsigned* chunk(int i, int row, int index) {
    return reinterpret_cast<unsigned*>(bytes[i] + swizzled<STEP>(row, index));
  }
  // One of the four squares of 16 x 16 that can take a tile's place, each as four matrices of 8 x 8.
  __device__ unsigned* square(int i, int index) {
    return reinterpret_cast<unsigned*>(bytes[i]) + 4 * kWarp * index;
  }

  // Starts to fill as many as `count` rows need.
  __device__ void fetch(const Rows& rows, int first, int count, int head) {
#pragma unroll
    for (int i = 0; i < WARPS; ++i) {
      if (STEP * i < count) (*this)[i].fetch(rows, first + STEP * i, count - STEP * i, head);
    }
  }

  // Unlike Sums::store, this goes by way of the warp's tile, so that each row leaves whole.
  __device__ void store(int warp, const Sums<kWidth>& sums, float scale, const Rows& rows, int first,
                        int count, int head) {
    const int lane = threadIdx.x % kWarp;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kWidth / 4; ++i) {
      chunk(warp, own_row(i % 2), i / 2)[lane % 4] =
          pack_pair(sums.at[i / 2][i % 2 * 2] * scale, sums.at[i / 2][i % 2 * 2 + 1] * scale);
    }
    __syncwarp();
    T* corner = row_of<T>(rows, first) + head * HEAD_SIZE + lane % 8 * 8;
#pragma unroll
    for (int i = 0; i < STEP / 4; ++i) {
      const int row = 4 * i + lane / 8;
      const Pack<unsigned, 4> pairs = load_pack<4>(chunk(warp, row, lane % 8));
      if (row < count && lane % 8 * 8 < HEAD_SIZE)
        store_pack(pairs, reinterpret_cast<unsigned*>(corner + row * static_cast<int>(rows.stride)));
    }
  }
};

struct Shared {
  Tiles keys;
  Tiles values;
  Tiles queries;
  Tiles incoming;
  Tiles outputs;  // And then the results, on their way out.
  Pack<float, 2>
      logsumexp[kBlockRows];  // Of each query: its log_sum, and its output times the output's gradient.
};

__device__ inline Left<kWidth> left_of(Tile tile) {
  Left<kWidth> left;
#pragma unroll
  for (int k = 0; k < kWidth / 16; ++k)
    load_matrices<false>(left.at[k], tile.chunk(threadIdx.x % 16, 2 * k + threadIdx.x % kWarp / 16));
  return left;
}

// Also waits for the copies that were started before.
__device__ inline void take_queries(const PackedAttentionArguments& a, int first, int count, int head,
                                    Shared& shared) {
  shared.queries.fetch(a.forward.queries, first, count, head);
  shared.incoming.fetch(a.output_gradient, first, count, head);
  shared.outputs.fetch(a.forward.output, first, count, head);
  const int row = threadIdx.x / 2;
  if (threadIdx.x % 2 == 0)
    shared.logsumexp[row].at[0] = row < count ? a.log_sums[head * a.rows + first + row] : 0;
  finish_copies();
  __syncthreads();
  if (STEP * warp_index() < count) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kWidth / 16; ++i) {
      const int index = threadIdx.x % 2 * (kWidth / 16) + i;
      const auto gradients = load_pack<4>(shared.incoming.chunk(row / STEP, row % STEP, index));
      const auto outputs = load_pack<4>(shared.outputs.chunk(row / STEP, row % STEP, index));
#pragma unroll
      for (int j = 0; j < 4; ++j) sum += dot_of_pairs(gradients.at[j], outputs.at[j]);
    }
    sum = warp_sum<2>(sum);
    if (threadIdx.x % 2 == 0) shared.logsumexp[row].at[1] = sum;
  }
  __syncthreads();
}

// Between one round of keys and the next, the queries' gradients wait in float32.
template <bool kStores>
__device__ inline void carry(const PackedAttentionArguments& a, int first, int count, int head,
                             Sums<kWidth>& sums) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    if (own_row(half) >= count) continue;
    float* place = row_of<float>(a.query_sums, first + own_row(half)) + head * 64 + own_column();
#pragma unroll
    for (int i = 0; i < kWidth / 4; ++i) {
      float& sum = sums.at[i / 2][2 * half + i % 2];
      kStores ? place[i / 2 * 8 + i % 2] = sum : sum = place[i / 2 * 8 + i % 2];
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS)
    sentence_attention_backward(PackedAttentionArguments a) {
  __shared__ __align__(1024) Shared shared;
  await_inputs();
  const AttentionArguments& f = a.forward;
  const ops::AttentionSpan span = f.spans[block_from_end() / HEADS];
  const int head = blockIdx.x % HEADS;
  const Sight sight = Sight::of_keys(f, span);
  const int warp = warp_index();
  const int lane = threadIdx.x % kWarp;

  for (int top = 0; top == 0 || top < span.keys; top += kBlockRows) {
    const int row = top + STEP * warp;
    if (top > 0) __syncthreads();
    if (span.queries > 0) {
      shared.keys.fetch(f.kv, span.first_key + top, span.keys - top, head);
      shared.values.fetch(f.kv, span.first_key + top, span.keys - top, HEADS + head);
    }
    Left<kWidth> values;
    Sums<kWidth> key_result = {};
    Sums<kWidth> value_result = {};
    for (int start = 0; start < span.queries; start += kBlockRows) {
      if (start > 0) __syncthreads();
      take_queries(a, span.first_query + start, span.queries - start, head, shared);
      if (start == 0) values = left_of(shared.values[warp]);
      __syncwarp();
#pragma unroll 1
      for (int i = 0; i < WARPS && row < span.keys && start + STEP * i < span.queries; ++i) {
        if (!sight.meets(row, start + STEP * i)) continue;
        const Left<STEP> gradients = key_tile_backward(
            f, span, head, left_of(shared.keys[warp]), values, shared.queries[i], shared.incoming[i],
            reinterpret_cast<const Pack<float, 4>*>(shared.logsumexp + STEP * i), sight, row,
            start + STEP * i, key_result, value_result);
#pragma unroll
        for (int j = 0; j < 4; ++j)
          shared.values.square(warp, i)[(j % 2 * 2 + j / 2) * kWarp + lane] =
              row + own_row(j % 2) < span.keys ? gradients.at[0][j] : 0;
      }
      __syncthreads();

      const int query = start + STEP * warp;
      const int count = span.queries - query;
      if (count <= 0) continue;
      Sums<kWidth> result = {};
      if (top > 0) carry<false>(a, span.first_query + query, count, head, result);
#pragma unroll 1
      for (int i = 0; i < WARPS && top + STEP * i < span.keys; ++i) {
        if (!sight.meets(top + STEP * i, query)) continue;
        Left<STEP> gradients;
        load_matrices<true>(gradients.at[0], shared_address(shared.values.square(i, warp) + 4 * lane));
        add_by_columns(result, gradients, shared.keys[i]);
      }
      if (top + kBlockRows < span.keys) {
        carry<true>(a, span.first_query + query, count, head, result);
      } else {
        shared.outputs.store(warp, result, f.scale, a.query_gradient, span.first_query + query, count, head);
      }
    }
    if (row >= span.keys) continue;
    shared.outputs.store(warp, key_result, f.scale, a.kv_gradient, span.first_key + row, span.keys - row,
                         head);
    shared.outputs.store(warp, value_result, 1, a.kv_gradient, span.first_key + row, span.keys - row,
                         HEADS + head);
  }
}
