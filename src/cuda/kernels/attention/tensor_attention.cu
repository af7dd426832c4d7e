// Attention of many short tasks, a warp for each. See warp_attention.cuh.

#include "cuda/kernels/attention/warp_attention.cuh"

static_assert(QUERIES == 8, "");

// Of a multiprocessor. A beam's own past is short, so there more warps gain more than a few spills lose.
constexpr int kBlocks = HEAD_SIZE > 128 ? 2 : HEAD_SIZE > 64 ? 3 : NEW_KV ? 6 : 5;

extern "C" __global__ void __launch_bounds__(kAttentionWarps* kWarp, kBlocks)
    tensor_attention(AttentionArguments a) {
  const int index = blockIdx.x * kAttentionWarps + warp_index();
  if (index / HEADS >= a.span_count) return await_inputs();
  const Task task(a, index);
  if (task.count <= 0) return await_inputs();
  const int g = threadIdx.x % kWarp / 4;
  const int t = threadIdx.x % 4;
  WarpAttention attention(task, task.begin, 16);
  await_inputs();
  attention.run(min(g, task.count - 1), 0, [](auto&, bool, bool) {});

  const float inverse = attention.total == 0 ? 0 : __fdividef(1, attention.total);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const float scale = __shfl_sync(kAllLanes, inverse, 8 * t + 4 * i);
#pragma unroll
    for (int p = 0; p < kValuePacks; ++p) {
      const Pack<float, 8> sums = attention.columns(i, p);
      Pairs pairs;
#pragma unroll
      for (int j = 0; j < 4; ++j) pairs.at[j] = pack_pair(sums.at[2 * j] * scale, sums.at[2 * j + 1] * scale);
      if (2 * t + i < task.count && 64 * p + 8 * g < HEAD_SIZE)
        store_pack(pairs, reinterpret_cast<unsigned*>(task.head_of(a.output, 2 * t + i) + 64 * p + 8 * g));
    }
  }
}
