// Attention on tensor cores, with a running softmax. See flash.cuh.

#include "cuda/kernels/attention/flash_scores.cuh"
#include "cuda/kernels/attention/flash_softmax.cuh"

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
      Sums<STEP> slopes;
      cap_and_bias(f, Distances<false>(task.span, row, start), task.head, scores, slopes);
      sight.mask(scores, row, start);
      softmax.add(scores);
      softmax.rescale(output);
      add_by_columns(output, scores.narrowed(), values);
      finish_gemm<0>(output);
    });
    softmax.store(a, output, task.span.first_query + row, count, task.head);
  }
}
