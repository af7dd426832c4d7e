// From a file's blocks to groups.

#include "cuda/kernels/gemm/blocks.cuh"
#include "cuda/kernels/gemm/groups.cuh"

extern "C" __global__ void pack_groups(BlocksArguments a) {
  constexpr int kMiddle = 1 << (bits_of(kBlockType) - 1);
  await_inputs();
  const RunPlace place(a.cols);
  if (place.row >= a.rows) return;
  Run run;
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    if (place.column(step) >= a.cols) continue;
    const StoredWeight first(a, place.row, place.column(step));
    const BlockScale rule = first.scale();
    run.put_scale(step, rule.scale, rule.offset + rule.scale * (kMiddle - rule.zero));
#pragma unroll
    for (int i = 0; i < 8; ++i) run.put(step, i, integer_of(kBlockType, first.block, first.i + i) - kMiddle);
  }
  run.store(row_of<char>(a.target, place.row), place.run, place.lane);
}
