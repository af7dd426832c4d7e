// The gradient of attention, for the KEYS or else for the queries. See flash.cuh.

#include "cuda/kernels/attention/flash_backward.cuh"

// Also writes the logsumexp and the delta that the keys' gradient needs.
__device__ inline void queries_backward(const PackedAttentionArguments& a) {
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

    Sums<kWidth> result = {};
    for_each_key_tile(f, task, sight, top, prepare, [&](Tile keys, Tile values, int start) {
      if (!sight.meets(row, start)) return;
      Sums<STEP> scores;
      Sums<STEP> gradients;
      multiply_by_rows(scores, queries, keys);
      multiply_by_rows(gradients, incoming, values);
      finish_gemm<1>(scores);
      sight.mask(scores, row, start);
#pragma unroll
      for (int i = 0; i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] = power_of_two(scores.at[i / 4][i % 4] * scale - log_sums[i / 2 % 2]);
      finish_gemm<0>(gradients);
#pragma unroll
      for (int i = 0; i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] *= gradients.at[i / 4][i % 4] - means[i / 2 % 2];
      add_by_columns(result, scores.narrowed(), keys);
      finish_gemm<0>(result);
    });
    result.store(a.query_gradient, first, count, task.head, f.scale, f.scale);
  }
}

// And the values. Here the keys are held, so the scores are transposed.
__device__ inline void keys_backward(const PackedAttentionArguments& a) {
  __shared__ Pack<float, 4> logsumexp[2][STEP / 2];  // For each stage, of two queries each.
  const AttentionArguments& f = a.forward;
  const Task<KV_HEADS> task(a);
  const Sight sight = Sight::of_keys(f, task.span);
  const Stages stages;
  const float scale = f.scale * kLog2E;
  for (int top = task.share * kBlockRows; top < task.span.keys; top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int first = task.span.first_key + row;
    const int count = task.span.keys - row;
    const int end = sight.end(min(top + kBlockRows, task.span.keys) - 1);
    const Coming coming_keys(f.kv, first, count, task.head);
    const Coming coming_values(f.kv, first, count, KV_HEADS + task.head);
    const Left<kWidth> keys = coming_keys.arranged();
    const Left<kWidth> values = coming_values.arranged();
    Sums<kWidth> key_result = {};
    Sums<kWidth> value_result = {};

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
        key_tile_backward(keys, values, stages.tile(stage, 0), stages.tile(stage, 1), logsumexp[stage], sight,
                          row, start, scale, key_result, value_result);
      }
      __syncthreads();
    }
    key_result.store(a.kv_gradient, first, count, task.head, f.scale, f.scale);
    value_result.store(a.kv_gradient, first, count, KV_HEADS + task.head, 1, 1);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) flash_backward(PackedAttentionArguments a) {
  await_inputs();
  KEYS ? keys_backward(a) : queries_backward(a);
}
