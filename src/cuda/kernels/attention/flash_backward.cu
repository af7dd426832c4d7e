// The gradient of attention, for the KEYS or else for the queries. See flash.cuh.

#include "cuda/kernels/attention/flash_backward.cuh"

// The gradient of the relative bias. Each thread has sums of its own, so that their order is fixed.
struct BiasGradient {
  float* sums;  // This thread's first. The others follow kThreads apart.

  __device__ BiasGradient() {
    __shared__ float all[BUCKETS > 0 ? BUCKETS * kThreads : 1];
    sums = all + threadIdx.x;
    for (int bucket = 0; bucket < BUCKETS; ++bucket) sums[bucket * kThreads] = 0;
  }

  __device__ void add(const AttentionArguments& f, Distances<false> distances, const Sums<STEP>& gradients,
                      int count) {
    const bool are_beyond = distances.are_beyond(f.reach);
    float total = 0;
#pragma unroll
    for (int i = 0; i < STEP / 2; ++i) {
      const float gradient = own_row(i / 2 % 2) < count ? gradients.at[i / 4][i % 4] : 0;
      if (are_beyond) {
        total += gradient;
      } else {
        sums[bucket_of(f, distances.of(i)) * kThreads] += gradient;
      }
    }
    sums[bucket_of(f, distances.first) * kThreads] += total;
  }

  // The warp's sums, as those of one of its rows.
  __device__ void store(const Rows& parts, int row, int head) const {
    for (int bucket = 0; bucket < BUCKETS; ++bucket) {
      const float sum = warp_sum(sums[bucket * kThreads]);
      if (threadIdx.x % kWarp == 0) row_of<float>(parts, row)[bucket * HEADS + head] = sum;
    }
  }
};

// Also writes the logsumexp and the delta that the keys' gradient needs.
__device__ inline void queries_backward(const PackedAttentionArguments& a, int first_column) {
  const AttentionArguments& f = a.forward;
  const Task<HEADS> task(a);
  const Sight sight = Sight::of_queries(f, task.span);
  const float scale = f.scale * kLog2E;
  for (int top = (a.shares - 1 - task.share) * kBlockRows; top < task.span.queries;
       top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int first = task.span.first_query + row;
    const int count = task.span.queries - row;
    const Coming coming_queries(f.queries, first, count, task.head);
    const Coming coming_gradient(a.output_gradient, first, count, task.head);
    const Coming output(f.output, first, count, task.head);
    const auto place_of = [&](int half) { return task.head * a.rows + first + own_row(half); };
    const auto log_sum_of = [&](int half) { return own_row(half) < count ? a.log_sums[place_of(half)] : 0; };
    const float log_sums[2] = {log_sum_of(0), log_sum_of(1)};
    Left<kWidth> queries;
    Left<kWidth> incoming;
    float means[2] = {0, 0};
    const auto prepare = [&] {
      queries = coming_queries.arranged();
      incoming = coming_gradient.arranged();
#pragma unroll
      for (int half = 0; half < 2; ++half) {
#pragma unroll
        for (int i = 0; i < (kWidth + 31) / 32 * 4; ++i)
          means[half] +=
              dot_of_pairs(coming_gradient.packs[i / 4][half].at[i % 4], output.packs[i / 4][half].at[i % 4]);
        means[half] = warp_sum<4>(means[half]);
        if (own_column() == 0 && own_row(half) < count)
          store_pack(Pack<float, 2>{{log_sums[half], means[half]}}, a.logsumexp + 2 * place_of(half));
      }
    };

    Sums<kPartWidth> result = {};
    BiasGradient bias;
    for_each_key_tile(f, task, sight, top, prepare, [&](Tile keys, Tile values, int start) {
      if (!sight.meets(row, start)) return;
      Sums<STEP> scores;
      Sums<STEP> gradients;
      multiply_by_rows(scores, queries, keys);
      multiply_by_rows(gradients, incoming, values);
      finish_gemm<1>(scores);
      const Distances<false> distances(task.span, row, start);
      Sums<STEP> slopes;
      cap_and_bias(f, distances, task.head, scores, slopes);
      sight.mask(scores, row, start);
#pragma unroll
      for (int i = 0; i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] = power_of_two(scores.at[i / 4][i % 4] * scale - log_sums[i / 2 % 2]);
      finish_gemm<0>(gradients);
#pragma unroll
      for (int i = 0; i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] *= gradients.at[i / 4][i % 4] - means[i / 2 % 2];
      if (BUCKETS > 0) bias.add(f, distances, scores, count);
#pragma unroll
      for (int i = 0; CAPPED && i < STEP / 2; ++i) scores.at[i / 4][i % 4] *= slopes.at[i / 4][i % 4];
      add_by_columns(result, scores.narrowed(), keys, first_column);
      finish_gemm<0>(result);
    });
    result.store(a.query_gradient, first, count, task.head, f.scale, f.scale, first_column);
    if (BUCKETS > 0 && count > 0) bias.store(a.bias_parts, first, task.head);
  }
}

// And the values. Here the keys are held, so the scores are transposed.
__device__ inline void keys_backward(const PackedAttentionArguments& a, int first_column) {
  __shared__ Pack<float, 4> logsumexp[2][STEP / 2];  // For each stage, of two queries each.
  const AttentionArguments& f = a.forward;
  const Task<KV_HEADS> task(a);
  const Sight sight = Sight::of_keys(f, task.span);
  const Stages stages;
  for (int top = task.share * kBlockRows; top < task.span.keys; top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int first = task.span.first_key + row;
    const int count = task.span.keys - row;
    const int end = sight.end(min(top + kBlockRows, task.span.keys) - 1);
    const Coming coming_keys(f.kv, first, count, task.head);
    const Coming coming_values(f.kv, first, count, KV_HEADS + task.head);
    const Left<kWidth> keys = coming_keys.arranged();
    const Left<kWidth> values = coming_values.arranged();
    Sums<kPartWidth> key_result = {};
    Sums<kPartWidth> value_result = {};

    for (int head = task.head * kGroup; head < (task.head + 1) * kGroup; ++head) {
      const auto fetch = [&](int stage, int start) {
        if (start >= end) return;
        const int query = task.span.first_query + start;
        stages.tile(stage, 0).fetch(f.queries, query, end - start, head);
        stages.tile(stage, 1).fetch(a.output_gradient, query, end - start, head);
        if (threadIdx.x >= STEP) return;
        const bool inside = start + threadIdx.x < end;
        start_copy<8>(shared_address(logsumexp[stage]) + 8 * threadIdx.x,
                      a.logsumexp + 2 * (head * a.rows + query + (inside ? threadIdx.x : 0)), inside);
      };
      int start = sight.first(top);
      fetch(0, start);
      for (int stage = 0; start < end; start += STEP, stage ^= 1) {
        stages.turn();
        fetch(stage ^ 1, start + STEP);
        if (!sight.meets(row, start)) continue;
        key_tile_backward(f, task.span, head, keys, values, stages.tile(stage, 0), stages.tile(stage, 1),
                          logsumexp[stage], sight, row, start, key_result, value_result, first_column);
      }
      __syncthreads();
    }
    key_result.store(a.kv_gradient, first, count, task.head, f.scale, f.scale, first_column);
    value_result.store(a.kv_gradient, first, count, KV_HEADS + task.head, 1, 1, first_column);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) flash_backward(PackedAttentionArguments a) {
  await_inputs();
#pragma unroll 1
  for (int column = 0; column < kWidth; column += kPartWidth)
    KEYS ? keys_backward(a, column) : queries_backward(a, column);
}
