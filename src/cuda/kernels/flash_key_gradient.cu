// The gradients of keys and values. Here the keys are held, so the scores are transposed. See flash.cuh.

#include "cuda/kernels/flash.cuh"

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS)
    flash_key_gradient(PackedAttentionArguments a) {
  __shared__ Pack<float, 4> notes[2][STEP / 2];  // For each stage, of two queries each.
  await_inputs();
  const AttentionArguments& f = a.forward;
  const Task<KEY_HEADS> task(a);
  const Sight sight = Sight::of_keys(f, task.span);
  const Stages stages;
  const float scale = f.scale * kLog2E;
  for (int top = task.share * kBlockRows; top < task.span.keys; top += a.shares * kBlockRows) {
    const int row = top + 16 * warp_index();
    const int first = task.span.first_key + row;
    const int count = task.span.keys - row;
    const int end = sight.end(min(top + kBlockRows, task.span.keys) - 1);
    Left<kWidth> keys;
    Left<kWidth> values;
    keys.load(f.memory, first, count, task.head);
    values.load(f.memory, first, count, KEY_HEADS + task.head);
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
        start_copy<8>(shared_address(notes[stage]) + 8 * threadIdx.x,
                      a.notes + 2 * (head * a.rows + query + (inside ? threadIdx.x : 0)), inside);
      };
      int start = sight.first(top);
      fetch(0, start);
      for (int stage = 0; start < end; start += STEP, stage ^= 1) {
        stages.turn();
        fetch(stage ^ 1, start + STEP);
        if (!sight.meets(row, start)) continue;
        const Pack<float, 4>* own_notes = notes[stage] + own_column() / 2;
        Sums<STEP> scores;
        Sums<STEP> gradients;
        multiply_by_rows(scores, keys, stages.tile(stage, 0));
        multiply_by_rows(gradients, values, stages.tile(stage, 1));
        finish_product<1>(scores);
        sight.mask(scores, row, start);
#pragma unroll
        for (int block = 0; block < STEP / 8; ++block) {
          const Pack<float, 4> note = own_notes[4 * block];
#pragma unroll
          for (int i = 0; i < 4; ++i)
            scores.at[block][i] = power_of_two(scores.at[block][i] * scale - note.at[i % 2 * 2]);
        }
        finish_product<0>(gradients);
#pragma unroll
        for (int block = 0; block < STEP / 8; ++block) {
          const Pack<float, 4> note = own_notes[4 * block];
#pragma unroll
          for (int i = 0; i < 4; ++i)
            gradients.at[block][i] = scores.at[block][i] * (gradients.at[block][i] - note.at[i % 2 * 2 + 1]);
        }
        const Left<STEP> probabilities = scores.narrowed();
        const Left<STEP> score_gradients = gradients.narrowed();
        add_by_columns(value_result, probabilities, stages.tile(stage, 1));
        add_by_columns(key_result, score_gradients, stages.tile(stage, 0));
        finish_product<0>(value_result);
        finish_product<0>(key_result);
      }
      __syncthreads();
    }
    key_result.store(a.memory_gradient, first, count, task.head, f.scale, f.scale);
    value_result.store(a.memory_gradient, first, count, KEY_HEADS + task.head, 1, 1);
  }
}
