// A block for each span, with a thread for each column.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void __launch_bounds__(kAddPooledThreads) add_pooled(AddPooledArguments a) {
  static_assert(kAddPooledThreads == kWarp * kWarp, "one warp adds up the warps' sums");
  __shared__ float warp_sums[2][kWarp];
  await_inputs();
  const ops::AttentionSpan span = a.spans[blockIdx.x];
  const auto state = [&](int token, int column) {
    return row_of<float>(a.states, span.first_query + token)[column];
  };
  float mean = 0;
  float scale = a.weight;
  if (a.standardizes != 0) {
    float sum = 0;
    float squares = 0;
    for (int column = threadIdx.x; column < a.width; column += kAddPooledThreads) {
#pragma unroll 8
      for (int token = 0; token < span.queries; ++token) {
        const float value = state(token, column);
        sum += value;
        squares += value * value;
      }
    }
    sum = warp_sum(sum);
    squares = warp_sum(squares);
    if (threadIdx.x % kWarp == 0) {
      warp_sums[0][threadIdx.x / kWarp] = sum;
      warp_sums[1][threadIdx.x / kWarp] = squares;
    }
    __syncthreads();
    const float count = static_cast<float>(span.queries) * a.width;
    mean = warp_sum(warp_sums[0][threadIdx.x % kWarp]) / count;
    const float variance = warp_sum(warp_sums[1][threadIdx.x % kWarp]) / count - mean * mean;
    scale /= sqrtf(fmaxf(variance, 0) + ops::kStandardizingEpsilon);
  }
  const int tokens = a.pooling == ops::Pooling::kFirst ? 1 : span.queries;
  for (int column = threadIdx.x; column < a.width; column += kAddPooledThreads) {
    float sum = 0;
#pragma unroll 8
    for (int token = 0; token < tokens; ++token) sum += state(token, column);
    row_of<float>(a.vectors, blockIdx.x)[column] += scale * (sum / tokens - mean);
  }
}
