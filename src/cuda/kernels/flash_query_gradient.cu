// The gradient of the queries, and the notes that the keys' gradient needs. See flash.cuh.

#include "cuda/kernels/flash.cuh"

__device__ inline float dot_of_pairs(unsigned a, unsigned b) {
  const auto part = [](unsigned pair, int shift) {
    return widen(T{static_cast<unsigned short>(pair >> shift)});
  };
  return part(a, 0) * part(b, 0) + part(a, 16) * part(b, 16);
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS)
    flash_query_gradient(PackedAttentionArguments a) {
  await_inputs();
  const AttentionArguments& f = a.forward;
  const Task<HEADS> task(a);
  const Sight sight = Sight::of_queries(f, task.span);
  const float scale = f.scale * kLog2E;
  for (int top = (a.shares - 1 - task.share) * kBlockRows; top < task.span.queries;
       top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int first = task.span.first_query + row;
    const int count = task.span.queries - row;
    Left<kWidth> queries;
    Left<kWidth> incoming;
    Left<kWidth> output;
    queries.load(f.queries, first, count, task.head);
    incoming.load(a.output_gradient, first, count, task.head);
    output.load(f.output, first, count, task.head);
    float log_sums[2];
    float means[2] = {0, 0};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int place = task.head * a.rows + first + own_row(half);
      log_sums[half] = own_row(half) < count ? a.log_sums[place] : 0;
#pragma unroll
      for (int i = half; i < kWidth / 4; i += 2)
        means[half] += dot_of_pairs(incoming.at[i / 4][i % 4], output.at[i / 4][i % 4]);
      means[half] = warp_sum<4>(means[half]);
      if (own_column() == 0 && own_row(half) < count)
        store_pack(Pack<float, 2>{{log_sums[half], means[half]}}, a.notes + 2 * place);
    }

    Sums<kWidth> result = {};
    for_each_key_tile(f, task, sight, top, [&](Tile keys, Tile values, int start) {
      if (!sight.meets(row, start)) return;
      Sums<STEP> scores;
      Sums<STEP> gradients;
      multiply_by_rows(scores, queries, keys);
      multiply_by_rows(gradients, incoming, values);
      finish_product<1>(scores);
      sight.mask(scores, row, start);
#pragma unroll
      for (int i = 0; i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] = power_of_two(scores.at[i / 4][i % 4] * scale - log_sums[i / 2 % 2]);
      finish_product<0>(gradients);
#pragma unroll
      for (int i = 0; i < STEP / 2; ++i)
        scores.at[i / 4][i % 4] *= gradients.at[i / 4][i % 4] - means[i / 2 % 2];
      add_by_columns(result, scores.narrowed(), keys);
      finish_product<0>(result);
    });
    result.store(a.query_gradient, first, count, task.head, f.scale, f.scale);
  }
}
