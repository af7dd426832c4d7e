// Attention on tensor cores, with a running softmax. See flash.cuh.

#include "cuda/kernels/flash.cuh"

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) flash_attention(PackedAttentionArguments a) {
  await_inputs();
  const AttentionArguments& f = a.forward;
  const Task<HEADS> task(a);
  const Sight sight = Sight::of_queries(f, task.span);
  const float scale = f.scale * kLog2E;
  // The last queries see the most keys, so they start first.
  for (int top = (a.shares - 1 - task.share) * kBlockRows; top < task.span.queries;
       top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int count = task.span.queries - row;
    Left<kWidth> queries;
    const Coming coming(f.queries, task.span.first_query + row, count, task.head);
    const auto prepare = [&] { queries = coming.arranged(); };
    Sums<kWidth> output = {};
    float largest[2] = {kNoScore, kNoScore};
    float total[2] = {0, 0};  // Of this lane's columns.

    for_each_key_tile(f, task, sight, top, prepare, [&](Tile keys, Tile values, int start) {
      if (!sight.meets(row, start)) return;
      Sums<STEP> scores;
      multiply_by_rows(scores, queries, keys);
      finish_product<0>(scores);
      sight.mask(scores, row, start);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        float top_score = negative_infinity();
#pragma unroll
        for (auto& block : scores.at)
          top_score = fmaxf(top_score, fmaxf(block[2 * half], block[2 * half + 1]));
        top_score = fmaxf(largest[half], warp_max<4>(top_score) * scale);
        const float factor = power_of_two(largest[half] - top_score);
        largest[half] = top_score;
        total[half] *= factor;
#pragma unroll
        for (int i = 2 * half; i < 2 * half + 2; ++i) {
#pragma unroll
          for (auto& block : scores.at) total[half] += block[i] = power_of_two(block[i] * scale - top_score);
#pragma unroll
          for (auto& block : output.at) block[i] *= factor;
        }
      }
      add_by_columns(output, scores.narrowed(), values);
      finish_product<0>(output);
    });

    float inverse[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float sum = warp_sum<4>(total[half]);
      inverse[half] = sum == 0 ? 0 : __fdividef(1, sum);
      if (a.log_sums != nullptr && own_column() == 0 && own_row(half) < count) {
        a.log_sums[task.head * a.rows + task.span.first_query + row + own_row(half)] =
            largest[half] + __log2f(sum);
      }
    }
    output.store(f.output, task.span.first_query + row, count, task.head, inverse[0], inverse[1]);
  }
}
