// Draws a token from a row of float32 logits, with a block for each row that samples. ops/search/sampling.cc
// is the same on the host.
//
// Nothing is sorted. Top-k and top-p each come down to the least logit that is kept, which is found by
// bisection; both bounds snap to logits of the row, so it takes some fifteen passes. Then each warp weighs
// one stretch of the vocabulary, and the warp in whose stretch the draw falls walks along it. All sums have a
// fixed order.

#include "cuda/kernels/prelude.cuh"

static_assert(kDrawThreads == kWarp * kWarp, "one warp combines the results of all");

// How a row's logits lie about a pivot.
struct Split {
  float sum;      // Of some measure of those that are not below it.
  float lowest;   // Of those.
  float highest;  // Of the others.

  __device__ void merge_warp() {
    sum = warp_sum(sum);
    lowest = -warp_max(-lowest);
    highest = warp_max(highest);
  }
};

// Every thread calls it, and gets the same result.
template <typename Measure>
__device__ inline Split split_at(const float* logits, int count, float pivot, Split* shared,
                                 Measure measure) {
  Split split{0, -negative_infinity(), negative_infinity()};
#pragma unroll 4
  for (int i = threadIdx.x; i < count; i += kDrawThreads) {
    const float logit = logits[i];
    if (logit < pivot) {
      split.highest = fmaxf(split.highest, logit);
    } else {
      split.sum += measure(logit);
      split.lowest = fminf(split.lowest, logit);
    }
  }
  split.merge_warp();
  if (threadIdx.x % kWarp == 0) shared[threadIdx.x / kWarp] = split;
  __syncthreads();
  split = shared[threadIdx.x % kWarp];
  __syncthreads();
  split.merge_warp();
  return split;
}

// The greatest logit from which on the measures sum to `goal`, or else `low`. Both bounds are logits.
template <typename Measure>
__device__ inline float least_kept(const float* logits, int count, float low, float high, float goal,
                                   Split* shared, Measure measure) {
  while (low < high) {
    const float middle = 0.5F * low + 0.5F * high;
    const Split split = split_at(logits, count, middle > low ? fminf(middle, high) : high, shared, measure);
    if (split.sum >= goal) {
      low = split.lowest;
    } else {
      high = split.highest;
    }
  }
  return low;
}

struct One {
  __device__ float operator()(float /*logit*/) const { return 1; }
};

struct Weight {
  float largest;
  float scale;

  __device__ float operator()(float logit) const { return __expf((logit - largest) * scale); }
};

struct Landing {
  int lane;      // The first whose weight passes the distance; else the last with any; else -1.
  bool passed;   // Whether it was the first.
  float before;  // The sum of the weights before that lane's.
  float total;
};

// For a whole warp: goes `distance` along its lanes' weights.
__device__ inline Landing walk(float weight, float distance) {
  const int lane = threadIdx.x % kWarp;
  float running = weight;
#pragma unroll
  for (int step = 1; step < kWarp; step *= 2) {
    const float earlier = __shfl_up_sync(kAllLanes, running, step);
    if (lane >= step) running += earlier;
  }
  const unsigned weighty = __ballot_sync(kAllLanes, weight > 0);
  const unsigned passing = __ballot_sync(kAllLanes, weight > 0 && running > distance);
  const int found = passing != 0 ? __ffs(passing) - 1 : kWarp - 1 - __clz(weighty);
  return {found, passing != 0, __shfl_sync(kAllLanes, running - weight, max(found, 0)),
          __shfl_sync(kAllLanes, running, kWarp - 1)};
}

extern "C" __global__ void __launch_bounds__(kDrawThreads) draw_token(TopTokensArguments a) {
  constexpr float kLeastFinite = -3.4e38F;
  __shared__ Split shared[kWarp];
  __shared__ float stretch_weights[kWarp];
  await_inputs();
  const int row = blockIdx.x;
  const ops::Draw draw = a.draws[row];
  const int own_ban = a.row_bans != nullptr ? a.row_bans[row] : ops::kNone;
  if (!(draw.temperature > 0) || own_ban == ops::kSpareRow) return;
  const int lane = threadIdx.x % kWarp;
  const int warp = threadIdx.x / kWarp;
  const int count = a.vocabulary;
  float* logits = row_of<float>(a.logits, row);
  ops::Candidate* candidates = a.candidates + static_cast<long long>(row) * a.count;
  if (static_cast<int>(threadIdx.x) < a.count) candidates[threadIdx.x] = {negative_infinity(), ops::kNone};

  float normalizer = 0;
  if (!a.renormalize) {
    const float top = split_at(logits, count, -negative_infinity(), shared, One{}).highest;
    normalizer = top + logf(split_at(logits, count, kLeastFinite, shared, Weight{top, 1}).sum);
  }
  for (int i = threadIdx.x; i < a.banned_count; i += kDrawThreads) logits[a.banned[i]] = negative_infinity();
  if (threadIdx.x == 0 && own_ban != ops::kNone && !a.is_final) logits[own_ban] = negative_infinity();
  __syncthreads();
  const float largest = split_at(logits, count, -negative_infinity(), shared, One{}).highest;
  const Split all = split_at(logits, count, kLeastFinite, shared, Weight{largest, 1});
  if (a.renormalize && !a.is_final) normalizer = largest + logf(all.sum);
  if (!isfinite(largest - normalizer)) return;

  const Weight weight{largest, fminf(1 / draw.temperature, 1e30F)};
  float least = all.lowest;
  if (draw.top_k > 0 && draw.top_k < count) {
    least = least_kept(logits, count, least, largest, static_cast<float>(draw.top_k), shared, One{});
  }
  if (draw.top_p < 1) {
    const float goal = draw.top_p * split_at(logits, count, least, shared, weight).sum;
    least = least_kept(logits, count, least, largest, goal, shared, weight);
  }
  if (draw.min_p > 0) least = fmaxf(least, fminf(largest, largest + draw.temperature * logf(draw.min_p)));

  const int stretch = (count + kDrawThreads - 1) / kDrawThreads * kWarp;
  const int first = warp * stretch;
  const int end = min(first + stretch, count);
  float sum = 0;
  for (int i = first + lane; i < end; i += kWarp) sum += logits[i] >= least ? weight(logits[i]) : 0;
  sum = warp_sum(sum);
  if (lane == 0) stretch_weights[warp] = sum;
  __syncthreads();
  float distance = draw.uniform * warp_sum(stretch_weights[lane]);
  const Landing among_warps = walk(stretch_weights[lane], distance);
  if (warp != among_warps.lane) return;

  distance -= among_warps.before;
  int token = ops::kNone;
  for (int base = first; base < end; base += kWarp) {
    const int i = base + lane;
    const Landing landing = walk(i < end && logits[i] >= least ? weight(logits[i]) : 0, distance);
    if (landing.lane >= 0) token = base + landing.lane;
    if (landing.passed) break;
    distance -= landing.total;
  }
  if (lane == 0 && token != ops::kNone) candidates[0] = {logits[token] - normalizer, token};
}
