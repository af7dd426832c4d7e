// The log-softmax and the best tokens of a row of logits, with a block for each row.
//
// The row is streamed once: each thread keeps a running sum of exponentials and the greatest of its own
// logits, with the pack where that was. Then, once for each token wanted, the warp of the thread with the
// greatest reads that thread's logits again, names the token, and strikes it out.

#include "cuda/kernels/running_softmax.cuh"

using T = Element<TYPE>;
constexpr int kPack = 16 / sizeof(T);
constexpr int kWarps = THREADS / kWarp;

// The greatest of some logits, and the first pack that holds it.
struct Best {
  float logit;
  int pack;

  // Packs come in rising order.
  __device__ void offer(float greatest, int its_pack) {
    if (greatest > logit) pack = its_pack;
    logit = fmaxf(logit, greatest);
  }
};

__device__ inline Best no_best() {
  return {negative_infinity(), 0};
}

__device__ inline Best best_of_warp(Best own) {
  const float top = warp_max(own.logit);
  const unsigned holders = __ballot_sync(kAllLanes, own.logit == top);
  if (__popc(holders) == 1) return {top, __shfl_sync(kAllLanes, own.pack, __ffs(holders) - 1)};
  // A float holds a pack's index exactly.
  const float negated = own.logit == top ? -static_cast<float>(own.pack) : negative_infinity();
  return {top, static_cast<int>(-warp_max(negated))};
}

__device__ inline void strike_out(const TopTokensArguments& a, T* logits, int token,
                                  RunningSoftmax& softmax) {
  if (!a.renormalize) softmax.add(widen(logits[token]));
  narrow(negative_infinity(), logits[token]);
}

// For a whole warp: names and strikes out the token of `best`, and gives the next best of its thread.
__device__ inline int take(Best best, T* logits, int packs, Best& next) {
  const int lane = threadIdx.x % kWarp;
  Best own = no_best();
  int token = ops::kNone;
  for (int pack = best.pack % THREADS + lane * THREADS; pack < packs; pack += kWarp * THREADS) {
    const Pack<float, kPack> values = convert<float>(load_pack<kPack>(logits + pack * kPack));
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      if (pack == best.pack && values.at[i] == best.logit && token == ops::kNone) {
        token = pack * kPack + i;
      } else {
        own.offer(values.at[i], pack);
      }
    }
  }
  if (token != ops::kNone) narrow(negative_infinity(), logits[token]);
  next = best_of_warp(own);
  return __shfl_sync(kAllLanes, token, best.pack / THREADS % kWarp);
}

extern "C" __global__ void __launch_bounds__(THREADS) top_tokens(TopTokensArguments a) {
  __shared__ float warp_largest[kWarps];
  __shared__ float warp_sums[kWarps];
  __shared__ Best warp_best[2][kWarps];  // A round reads one and writes the other.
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

  Best best = no_best();
  stream_packs<THREADS>(logits, packs, [&](int pack, const Pack<float, kPack>& values) {
    best.offer(softmax.add(values), pack);
  });
  softmax.merge_warp();
  Best best_in_warp = best_of_warp(best);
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
    const Best top = best_of_warp(lane < kWarps ? warp_best[rank % 2][lane] : no_best());
    if (warp == top.pack % THREADS / kWarp) {
      ops::Candidate candidate{top.logit - normalizer, ops::kNone};
      if (isfinite(candidate.log_probability)) {
        Best next;
        candidate.token = take(top, logits, packs, next);
        if (lane == top.pack % kWarp) best = next;
        best_in_warp = best_of_warp(best);
      } else {
        candidate.log_probability = negative_infinity();
      }
      if (lane == 0) a.candidates[static_cast<long long>(row) * a.count + rank] = candidate;
    }
    if (lane == 0) warp_best[1 - rank % 2][warp] = best_in_warp;
    __syncthreads();
  }
}
