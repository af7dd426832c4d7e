// Attention on tensor cores, with a running softmax. See flash.cuh.

#include "cuda/kernels/attention/flash_softmax.cuh"
#include "cuda/kernels/attention/relative_bias.cuh"

// To scores that are still to be scaled. `distance` is from the warp's first query to the tile's first key.
__device__ inline void add_bias(const AttentionArguments& f, Sums<STEP>& scores, int distance, int head) {
  const float inverse = 1 / f.scale;
  if (distance - 15 >= f.reach || distance + STEP <= -f.reach) {
    const float bias = relative_bias(f, distance, head) * inverse;
#pragma unroll
    for (int i = 0; i < STEP / 2; ++i) scores.at[i / 4][i % 4] += bias;
    return;
  }
#pragma unroll
  for (int i = 0; i < STEP / 2; ++i) {
    const int key = i / 4 * 8 + own_column() + i % 2;
    scores.at[i / 4][i % 4] += relative_bias(f, distance + key - own_row(i / 2 % 2), head) * inverse;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) flash_attention(PackedAttentionArguments a) {
  await_inputs();
  const AttentionArguments& f = a.forward;
  const Task<HEADS> task(a);
  const Sight sight = Sight::of_queries(f, task.span);
  // The last queries see the most keys, so they start first.
  for (int top = (a.shares - 1 - task.share) * kBlockRows; top < task.span.queries;
       top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int count = task.span.queries - row;
    Left<kWidth> queries;
    const Coming coming(f.queries, task.span.first_query + row, count, task.head);
    const auto prepare = [&] { queries = coming.arranged(); };
    Sums<kWidth> output = {};
    FlashSoftmax softmax(f);

    for_each_key_tile(f, task, sight, top, prepare, [&](Tile keys, Tile values, int start) {
      if (!sight.meets(row, start)) return;
      Sums<STEP> scores;
      multiply_by_rows(scores, queries, keys);
      finish_gemm<0>(scores);
#pragma unroll
      for (int i = 0; CAPPED && i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] = soft_capped(scores.at[i / 4][i % 4], f.cap / f.scale);
      if (BIASED) add_bias(f, scores, start - (task.span.keys - task.span.queries + row), task.head);
      sight.mask(scores, row, start);
      softmax.add(scores);
      softmax.rescale(output);
      add_by_columns(output, scores.narrowed(), values);
      finish_gemm<0>(output);
    });
    softmax.store(a, output, task.span.first_query + row, count, task.head);
  }
}
