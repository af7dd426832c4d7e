// Decoding attention for long contexts and for grouped queries (GQA), on tensor cores. Spans have one query.
//
// A task is up to 8 heads that share a key head, so each key is read once for all of them. A long task's keys
// are split among several blocks. The kernel itself decides how many, since a graph's launch knows no
// lengths. The first splits of all tasks are numbered first, and then the further ones, which are at most one
// wave of blocks.
//
// A block's warps take 16 keys in turn, and merge their sums in shared memory. Blocks merge theirs as
// split_work.cuh says.

#include "cuda/kernels/attention/find_span.cuh"
#include "cuda/kernels/attention/fused_rope.cuh"
#include "cuda/kernels/split_work.cuh"

static_assert(QUERIES == 1, "");

constexpr int kGroup = HEADS / KV_HEADS;
constexpr int kTaskHeads = kGroup < 8 ? kGroup : 8;
constexpr int kGroupTasks = (kGroup + 7) / 8;
constexpr int kSpanTasks = KV_HEADS * kGroupTasks;
// One head's sums, followed by its largest score and its total.
constexpr int kRecord = HEAD_SIZE + 4;

// Gives each span its share of one wave of blocks, by its keys. Every warp comes to the same result.
class Splitting {
 public:
  __device__ explicit Splitting(const SplitAttentionArguments& s) : a_(s.attention) {
    // Where each block has one piece of work, that of a short span need not look at the others.
    const int own = blockIdx.x / kSpanTasks;
    if (gridDim.x > s.wave && own < a_.span_count && keys_of(own) <= kUnsplitKeys) return;
    float all_keys = 0;
#pragma unroll 8
    for (int span = threadIdx.x % kWarp; span < a_.span_count; span += kWarp) all_keys += keys_of(span);
    splits_per_key_ = s.wave / (fmaxf(warp_sum(all_keys), 1) * kSpanTasks);
  }

  __device__ int splits_of(int span) const {
    const int keys = keys_of(span);
    return max(1, min((keys + kUnsplitKeys - 1) / kUnsplitKeys, static_cast<int>(keys * splits_per_key_)));
  }

  // Of the further splits, the number of the span's first.
  __device__ int first_further(int span) const {
    float count = 0;
    for (int i = threadIdx.x % kWarp; i < span; i += kWarp) count += splits_of(i) - 1;
    return static_cast<int>(warp_sum(count));
  }

 private:
  __device__ int keys_of(int span) const {
    const int keys = a_.spans[span].queries > 0 ? a_.spans[span].keys : 0;
    return a_.window > 0 ? min(keys, a_.window) : keys;
  }

  const AttentionArguments& a_;
  float splits_per_key_ = 0;
};

// Four columns of one head, over several parts of its keys.
struct Merged {
  Pack<float, 4> sums = {};
  float largest = kNoScore;
  float total = 0;

  __device__ void add(const Pack<float, 4>& more, const Pack<float, 4>& softmax) {
    const float top = fmaxf(largest, softmax.at[0]);
    const float old_factor = power_of_two(largest - top);
    const float factor = power_of_two(softmax.at[0] - top);
    largest = top;
    total = total * old_factor + softmax.at[1] * factor;
#pragma unroll
    for (int i = 0; i < 4; ++i) sums.at[i] = sums.at[i] * old_factor + more.at[i] * factor;
  }

  __device__ void store(T* target) {
    const float inverse = total == 0 ? 0 : __fdividef(1, total);
#pragma unroll
    for (float& sum : sums.at) sum *= inverse;
    store_pack(convert<T>(sums), target);
  }
};

using Records = float[kSplitAttentionWarps][kTaskHeads][kRecord];

// Each warp's part of the task's keys, into its records.
__device__ inline void attend(const Task& task, int heads, const RopeArguments& rope, Records& records) {
  const int warp = warp_index();
  const int stride = 16 * (blockDim.x / kWarp);
  const int g = threadIdx.x % kWarp / 4;
  const int t = threadIdx.x % 4;
  WarpAttention attention(task, task.begin + 16 * warp, stride);
  if (EARLY_LAUNCH) {
    attention.prefetch(attention.first, attention.slot);
    attention.prefetch(attention.first + stride, attention.next_slot);
  }
  const FusedRope rotate(rope, task.span.first_query);
  await_inputs();
  attention.run(0, min(g, heads - 1), rotate);
  if (g < kTaskHeads && t == 0)
    store_pack(Pack<float, 2>{{attention.largest, attention.total}}, records[warp][g] + HEAD_SIZE);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
#pragma unroll
    for (int p = 0; p < kValuePacks; ++p) {
      if (2 * t + i < kTaskHeads && 64 * p + 8 * g < HEAD_SIZE)
        store_pack(attention.columns(i, p), records[warp][2 * t + i] + 64 * p + 8 * g);
    }
  }
}

// partial(split, head) is a record in global memory.
template <typename Partial>
__device__ inline void merge_splits(int splits, int heads, const Partial& partial, T* output) {
  constexpr int kInFlight = 8;
  for (int i = 4 * threadIdx.x; i < heads * HEAD_SIZE; i += 4 * blockDim.x) {
    Merged merged;
    for (int first = 0; first < splits; first += kInFlight) {
      Pack<float, 4> parts[kInFlight][2];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const float* record = partial(min(first + k, splits - 1), i / HEAD_SIZE);
        parts[k][0] = load_partial(record + i % HEAD_SIZE);
        parts[k][1] = load_partial(record + HEAD_SIZE);
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k < splits) merged.add(parts[k][0], parts[k][1]);
      }
    }
    merged.store(output + i);
  }
}

// `index` counts the tasks of all spans.
__device__ inline void run_split(const SplitAttentionArguments& s, const Splitting& splitting, int index,
                                 int split) {
  __shared__ __align__(16) Records records;
  const AttentionArguments& a = s.attention;
  const int first_in_group = index % kGroupTasks * 8;
  const int heads = min(kTaskHeads, kGroup - first_in_group);
  Task task(a, index / kGroupTasks * kGroup + first_in_group);
  if (task.count <= 0) return;
  const int splits = splitting.splits_of(index / kSpanTasks);
  const int split_keys = (task.end - task.begin + 16 * splits - 1) / (16 * splits) * 16;
  task.begin += split * split_keys;
  task.end = min(task.end, task.begin + split_keys);
  attend(task, heads, s.rope, records);
  __syncthreads();

  const int further = splits > 1 ? a.span_count + splitting.first_further(index / kSpanTasks) : 0;
  const auto partial = [&](int part, int head) {
    const int number = part == 0 ? index : (further + part - 1) * kSpanTasks + index % kSpanTasks;
    return s.partials + (static_cast<long long>(number) * kTaskHeads + head) * kRecord;
  };
  T* output = task.head_of(a.output, 0);
  for (int i = 4 * threadIdx.x; i < heads * HEAD_SIZE; i += 4 * blockDim.x) {
    Merged merged;
#pragma unroll
    for (int warp = 0; warp < kSplitAttentionWarps; ++warp) {
      const float* record = records[warp][i / HEAD_SIZE];
      if (warp < blockDim.x / kWarp)
        merged.add(load_pack<4>(record + i % HEAD_SIZE), load_pack<4>(record + HEAD_SIZE));
    }
    if (splits == 1) {
      merged.store(output + i);
      continue;
    }
    float* record = partial(split, i / HEAD_SIZE);
    store_pack(merged.sums, record + i % HEAD_SIZE);
    if (i % HEAD_SIZE == 0) store_pack(Pack<float, 4>{{merged.largest, merged.total}}, record + HEAD_SIZE);
  }
  __syncthreads();
  if (splits == 1) return;
  unsigned* counter = s.counters + (further - a.span_count) * kSpanTasks + index % kSpanTasks;
  if (__syncthreads_or(threadIdx.x == 0 && arrives_last(counter, splits)))
    merge_splits(splits, heads, partial, output);
}

// The bound is not a block's size. It keeps to the registers with which so many warps fit on a
// multiprocessor.
extern "C" __global__ void __launch_bounds__(resident_attention_warps(HEAD_SIZE) * kWarp)
    split_attention(SplitAttentionArguments s) {
  let_next_start();
  const Splitting splitting(s);
  const int spans = s.attention.span_count;
  for (int number = blockIdx.x; number < spans * kSpanTasks + s.wave; number += gridDim.x) {
    Found found{number / kSpanTasks, -1};
    if (found.span >= spans)
      found = find_span(spans, found.span - spans, [&](int span) { return splitting.splits_of(span) - 1; });
    if (found.span < 0) break;
    run_split(s, splitting, found.span * kSpanTasks + number % kSpanTasks, found.piece + 1);
  }
  if (blockIdx.x == 0)
    await_inputs();  // Even with no work, or the next kernel could overtake the one before.
}
