// A warp for each query, with the keys shared among its lanes. Scores are computed twice, first for each
// head's sum and then for the result, since that may lie in the host's memory and is best written only once.

#include "cuda/kernels/running_softmax.cuh"

extern "C" __global__ void __launch_bounds__(kWarp) align(AttentionArguments a) {
  using T = Element<TYPE>;
  __shared__ float log_sums[HEADS];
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
  for (int head = 0; head < HEADS; ++head) {
    RunningSoftmax softmax;
    for (int key = threadIdx.x; key < span.keys; key += kWarp) softmax.add(score(head, key));
    softmax.merge_warp();
    if (threadIdx.x == 0) log_sums[head] = softmax.log_sum();
  }
  __syncthreads();
  for (int key = threadIdx.x; key < span.keys; key += kWarp) {
    float sum = 0;
    for (int head = 0; head < HEADS; ++head) sum += __expf(score(head, key) - log_sums[head]);
    row_of<float>(a.output, row)[key] = sum / HEADS;
  }
}
