// processor_rules.h, with a block for each row.

#include "cuda/kernels/running_softmax.cuh"
#include "ops/search/processor_rules.h"

struct BlockThreads {
  static constexpr int kInFlight = 8;

  __device__ int rank() const { return threadIdx.x; }
  __device__ int size() const { return kProcessLogitsThreads; }
  __device__ void sync() const { __syncthreads(); }
  // Each warp counts for itself.
  template <typename Holds>
  __device__ int count_if(int count, const Holds& holds) const {
    int found = 0;
    for (int first = 0, i = threadIdx.x % kWarp; first < count; first += kWarp, i += kWarp)
      found += __popc(__ballot_sync(kAllLanes, i < count && holds(i)));
    return found;
  }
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
  const ops::ShiftedScores sum = processors.combine(
      a.members, [&](int i) { return row_of<float>(a.logits[i], blockIdx.x); },
      [&](int i) { return a.weights[i]; }, scores);
  processors.finish(sum, own_ban != ops::kNone, scores, a.progress[blockIdx.x]);
}
