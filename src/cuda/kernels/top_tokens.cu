// The log-softmax and the best tokens of a row of logits, with a block for each row.
//
// The row is streamed once: each thread keeps a running sum of exponentials and the greatest of its own
// logits, but not where that was. Then, once for each token wanted, the warp of the thread with the greatest
// reads that thread's logits again, names the token, and strikes it out.

#include "cuda/kernels/running_softmax.cuh"

using T = Element<TYPE>;
constexpr int kPack = 16 / sizeof(T);
constexpr int kWarps = THREADS / kWarp;

__device__ inline int first_lane_with(bool condition) {
  return __ffs(__ballot_sync(kAllLanes, condition)) - 1;
}

__device__ inline void strike_out(const TopTokensArguments& a, T* logits, int token,
                                  RunningSoftmax& softmax) {
  if (!a.renormalize) softmax.add(widen(logits[token]));
  narrow(negative_infinity(), logits[token]);
}

// Returns the greatest of this thread's logits.
__device__ inline float stream(const T* logits, int packs, RunningSoftmax& softmax) {
  float best = negative_infinity();
  stream_packs<THREADS>(logits, packs,
                        [&](const Pack<float, kPack>& values) { best = fmaxf(best, softmax.add(values)); });
  return best;
}

// For a whole warp: finds and strikes out the best token of `thread`, and gives that thread's next best
// logit.
__device__ inline int take_best(T* logits, int packs, int thread, float& next_best) {
  const int lane = threadIdx.x % kWarp;
  float best = negative_infinity();
  float second = negative_infinity();
  int token = 0;
  for (int pack = thread + lane * THREADS; pack < packs; pack += kWarp * THREADS) {
    const Pack<float, kPack> values = convert<float>(load_pack<kPack>(logits + pack * kPack));
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      second = fmaxf(second, fminf(best, values.at[i]));
      if (values.at[i] > best) token = pack * kPack + i;
      best = fmaxf(best, values.at[i]);
    }
  }
  const int finder = first_lane_with(best == warp_max(best));
  if (lane == finder) narrow(negative_infinity(), logits[token]);
  next_best = warp_max(lane == finder ? second : best);
  return __shfl_sync(kAllLanes, token, finder);
}

extern "C" __global__ void __launch_bounds__(THREADS) top_tokens(TopTokensArguments a) {
  __shared__ float warp_largest[kWarps];
  __shared__ float warp_sums[kWarps];
  __shared__ float warp_best[2][kWarps];  // A round reads one and writes the other.
  await_inputs();
  const int row = blockIdx.x;
  const int own_ban = a.row_bans != nullptr ? a.row_bans[row] : ops::kNone;
  if (own_ban == ops::kSpareRow || (a.draws != nullptr && a.draws[row].temperature > 0)) return;
  const int lane = threadIdx.x % kWarp;
  const int warp = threadIdx.x / kWarp;
  const int packs = a.padded_vocabulary / kPack;
  T* logits = row_of<T>(a.logits, row);

  RunningSoftmax softmax;
  for (int i = a.vocabulary + threadIdx.x; i < a.padded_vocabulary; i += THREADS)
    narrow(negative_infinity(), logits[i]);
  for (int i = threadIdx.x; i < a.banned_count; i += THREADS) {
    if (a.banned[i] != own_ban) strike_out(a, logits, a.banned[i], softmax);
  }
  if (threadIdx.x == THREADS - 1 && own_ban != ops::kNone && !a.is_final)
    strike_out(a, logits, own_ban, softmax);
  __syncthreads();

  float best = stream(logits, packs, softmax);
  softmax.merge_warp();
  float best_in_warp = warp_max(best);
  if (lane == 0) {
    warp_largest[warp] = softmax.largest;
    warp_sums[warp] = softmax.sum;
    warp_best[0][warp] = best_in_warp;
  }
  __syncthreads();
  softmax.largest = lane < kWarps ? warp_largest[lane] : kNoScore;
  softmax.sum = lane < kWarps ? warp_sums[lane] : 0;
  softmax.merge_warp();
  const float normalizer = a.is_final ? 0 : softmax.log_sum();
  if (a.wanted_tokens != nullptr && threadIdx.x == 0) {
    a.wanted_scores[row] = widen(logits[a.wanted_tokens[row]]) - normalizer;
  }

  for (int rank = 0; rank < a.count; ++rank) {
    const float contender = lane < kWarps ? warp_best[rank % 2][lane] : negative_infinity();
    const float top = warp_max(contender);
    if (warp == first_lane_with(contender == top)) {
      ops::Candidate candidate{top - normalizer, ops::kNone};
      if (isfinite(candidate.log_probability)) {
        const int owner = first_lane_with(best == top);
        float next_best;
        candidate.token = take_best(logits, packs, warp * kWarp + owner, next_best);
        if (lane == owner) best = next_best;
        best_in_warp = warp_max(best);
      } else {
        candidate.log_probability = negative_infinity();
      }
      if (lane == 0) a.candidates[static_cast<long long>(row) * a.count + rank] = candidate;
    }
    if (lane == 0) warp_best[1 - rank % 2][warp] = best_in_warp;
    __syncthreads();
  }
}
