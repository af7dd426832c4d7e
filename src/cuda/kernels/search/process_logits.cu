// processor_rules.h, with a block for each row.

#include "cuda/kernels/running_softmax.cuh"
#include "ops/search/processor_rules.h"

struct BlockThreads {
  static constexpr int kInFlight = 8;

  __device__ int rank() const { return threadIdx.x; }
  __device__ int size() const { return kProcessLogitsThreads; }
  __device__ void sync() const { __syncthreads(); }
  __device__ float largest(const float* values, int count) const { return reduce(values, count).largest; }
  __device__ float log_sum_exp(const float* values, int count) const {
    return reduce(values, count).log_sum();
  }

  __device__ RunningSoftmax reduce(const float* values, int count) const {
    constexpr int kWarps = kProcessLogitsThreads / kWarp;
    __shared__ float parts[kWarps][2];
    RunningSoftmax softmax;
    for (int first = threadIdx.x; first < count; first += kInFlight * kProcessLogitsThreads) {
      Pack<float, kInFlight> pack;
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int i = first + k * kProcessLogitsThreads;
        pack.at[k] = i < count ? values[i] : negative_infinity();
      }
      softmax.add(pack);
    }
    softmax.merge_warp();
    const int lane = threadIdx.x % kWarp;
    if (lane == 0) {
      parts[threadIdx.x / kWarp][0] = softmax.largest;
      parts[threadIdx.x / kWarp][1] = softmax.sum;
    }
    __syncthreads();
    softmax.largest = lane < kWarps ? parts[lane][0] : kNoScore;
    softmax.sum = lane < kWarps ? parts[lane][1] : 0;
    softmax.merge_warp();
    __syncthreads();
    return softmax;
  }
};

extern "C" __global__ void __launch_bounds__(kProcessLogitsThreads) process_logits(ProcessLogitsArguments a) {
  await_inputs();
  const int own_ban = a.row_bans[blockIdx.x];
  if (own_ban == ops::kSpareRow) return;
  const BlockThreads threads{};
  const ops::LogitsContext context = a.context;
  const ops::ProcessedRow row = a.rows[blockIdx.x];
  const ops::RowProcessors<BlockThreads> processors(threads, context, row);
  float* scores = row_of<float>(a.scores, blockIdx.x);
  // The first member's logits are free by the time that the second needs room.
  for (int i = 0; i < a.members; ++i) {
    processors.add(row_of<float>(a.logits[i], blockIdx.x), a.weights[i], i == 0, scores,
                   row_of<float>(a.logits[0], blockIdx.x));
  }
  processors.finish(scores, own_ban != ops::kNone, a.progress[blockIdx.x]);
}
