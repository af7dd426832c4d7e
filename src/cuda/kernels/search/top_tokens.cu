// The log-softmax and the best tokens of a row of logits, with a block for each row. Where rows are few, the
// layers of the grid each take a slice of it, and merge their results as split_work.cuh says.
//
// The row is streamed once: each thread keeps a running sum of exponentials and the greatest of its own
// logits, with the pack where that was. Then, once for each token wanted, the warp of the thread with the
// greatest reads that thread's logits again, names the token, and strikes it out.

#include "cuda/kernels/running_softmax.cuh"
#include "cuda/kernels/split_work.cuh"

using T = Element<TYPE>;
constexpr int kPack = 16 / sizeof(T);
using Record = Pack<float, 2>;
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

// For a whole warp, with a lane for each slice. Their records are the softmax, and then the best logits with
// their tokens.
__device__ inline void merge_slices(const TopTokensArguments& a, const Record* records) {
  const int lane = threadIdx.x % kWarp;
  const auto read = [&](int index) {
    Record record{{index == 0 ? kNoScore : negative_infinity(), 0}};
    if (lane < gridDim.y && index <= a.count) {
      asm volatile("ld.global.cg.v2.f32 {%0, %1}, [%2];"
                   : "=f"(record.at[0]), "=f"(record.at[1])
                   : "l"(records + lane * (a.count + 1) + index));
    }
    return record;
  };
  const Record sums = read(0);
  Record head = read(1);
  Record next = read(2);
  RunningSoftmax softmax{sums.at[0], sums.at[1]};
  softmax.merge_warp();
  const float normalizer = a.is_final ? 0 : softmax.log_sum();
  for (int rank = 0, taken = 0; rank < a.count; ++rank) {
    const float top = warp_max(head.at[0]);
    if (lane != __ffs(__ballot_sync(kAllLanes, head.at[0] == top)) - 1) continue;
    a.candidates[blockIdx.x * a.count + rank] =
        isfinite(top - normalizer) ? ops::Candidate{top - normalizer, __float_as_int(head.at[1])}
                                   : ops::Candidate{negative_infinity(), ops::kNone};
    head = next;
    next = read(++taken + 2);
  }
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
  const int all_packs = a.padded_vocabulary / kPack;
  const int first = all_packs * blockIdx.y / gridDim.y * kPack;
  const int end = all_packs * (blockIdx.y + 1) / gridDim.y * kPack;
  const int packs = (end - first) / kPack;
  const bool is_slice = gridDim.y > 1;
  T* logits = row_of<T>(a.logits, row) + first;

  RunningSoftmax softmax;
  const auto ban = [&](int token) {
    if (token >= first && token < end) strike_out(a, logits, token - first, softmax);
  };
  for (int i = max(a.vocabulary, first) + threadIdx.x; i < end; i += THREADS)
    narrow(negative_infinity(), logits[i - first]);
  for (int i = threadIdx.x; i < a.banned_count; i += THREADS) {
    if (a.banned[i] != own_ban) ban(a.banned[i]);
  }
  if (threadIdx.x == THREADS - 1 && own_ban != ops::kNone && !a.is_final) ban(own_ban);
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
  const float normalizer = a.is_final || is_slice ? 0 : softmax.log_sum();
  Record* records = reinterpret_cast<Record*>(a.partials) + row * gridDim.y * (a.count + 1);
  Record* own_records = records + blockIdx.y * (a.count + 1);
  if (a.wanted_tokens != nullptr && threadIdx.x == 0) {
    a.wanted_scores[row] = widen(logits[a.wanted_tokens[row]]) - normalizer;
  }

  for (int rank = 0; rank < a.count; ++rank) {
    const Best top = best_of_warp(lane < kWarps ? warp_best[rank % 2][lane] : no_best());
    if (warp == top.pack % THREADS / kWarp) {
      ops::Candidate candidate{top.logit - normalizer, ops::kNone};
      if (isfinite(candidate.log_probability)) {
        Best next;
        candidate.token = first + take(top, logits, packs, next);
        if (lane == top.pack % kWarp) best = next;
        best_in_warp = best_of_warp(best);
      } else {
        candidate.log_probability = negative_infinity();
      }
      if (lane == 0 && is_slice)
        own_records[rank + 1] = {{candidate.log_probability, __int_as_float(candidate.token)}};
      if (lane == 0 && !is_slice) a.candidates[static_cast<long long>(row) * a.count + rank] = candidate;
    }
    if (lane == 0) warp_best[1 - rank % 2][warp] = best_in_warp;
    __syncthreads();
  }
  if (!is_slice || warp > 0) return;
  if (lane == 0) own_records[0] = {{softmax.largest, softmax.sum}};
  const bool is_last = lane == 0 && arrives_last(a.counters + row, gridDim.y);
  __syncwarp();
  if (__any_sync(kAllLanes, is_last)) merge_slices(a, records);
}
