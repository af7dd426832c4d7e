// A block for each query. Its warps share the heads, and their lanes the keys. Scores are computed twice,
// first for each head's sum and then for the result, since that may lie in the host's memory and is best
// written only once.

#include "cuda/kernels/running_softmax.cuh"

constexpr int kWarps = align_warps(HEADS);

extern "C" __global__ void __launch_bounds__(kWarps* kWarp) align(AttentionArguments a) {
  using T = Element<TYPE>;
  __shared__ float log_sums[HEADS];
  __shared__ float parts[kWarps][kWarp];
  await_inputs();
  const ops::AttentionSpan span = a.spans[blockIdx.x];
  if (static_cast<int>(blockIdx.y) >= span.queries) return;
  const int row = span.first_query + blockIdx.y;
  const auto score = [&](int head, int key) {
    const T* query = row_of<T>(a.queries, row) + head * HEAD_SIZE;
    const int slot = a.slots != nullptr ? a.slots[span.first_key + key] : span.first_key + key;
    const T* stored = row_of<T>(a.kv, slot) + head / GROUP * HEAD_SIZE;
    float sum = 0;
    for (int i = 0; i < HEAD_SIZE; i += PACK) {
      const Pack<float, PACK> left = convert<float>(load_pack<PACK>(query + i));
      const Pack<float, PACK> right = convert<float>(load_pack<PACK>(stored + i));
#pragma unroll
      for (int j = 0; j < PACK; ++j) sum += left.at[j] * right.at[j];
    }
    return sum * a.scale;
  };
  const int warp = threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  for (int head = warp; head < HEADS; head += kWarps) {
    RunningSoftmax softmax;
    for (int key = lane; key < span.keys; key += kWarp) softmax.add(score(head, key));
    softmax.merge_warp();
    if (lane == 0) log_sums[head] = softmax.log_sum();
  }
  for (int first = 0; first < span.keys; first += kWarp) {
    const int key = min(first + lane, span.keys - 1);
    __syncthreads();
    float sum = 0;
    for (int head = warp; head < HEADS; head += kWarps) sum += __expf(score(head, key) - log_sums[head]);
    parts[warp][lane] = sum;
    __syncthreads();
    if (warp > 0 || first + lane >= span.keys) continue;
    for (int other = 1; other < kWarps; ++other) sum += parts[other][lane];
    row_of<float>(a.output, row)[key] = sum / HEADS;
  }
}
