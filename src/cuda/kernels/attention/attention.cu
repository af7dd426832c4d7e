// Attention over packed rows or over the paged cache, in one pass with a running softmax.
//
// A warp takes one Task. It is cut into subwarps, each just wide enough to read a key in packs of PACK
// elements. The subwarps take keys in turn, kInFlight at a time, and merge their sums at the end.
//
// Where such tasks are too few to fill the GPU, each gets a whole block, whose warps take keys in turn too.

#include "cuda/kernels/attention/attention.cuh"

constexpr int subwarp_width(int packs) {
  return packs >= kWarp ? kWarp : packs <= 1 ? 1 : 2 * subwarp_width((packs + 1) / 2);
}
constexpr int kSubwarp = subwarp_width(HEAD_SIZE / PACK);
constexpr int kSubwarps = kWarp / kSubwarp;
constexpr int kPacks = (HEAD_SIZE / PACK + kSubwarp - 1) / kSubwarp;  // Of a lane.
constexpr int kValues = kPacks * PACK;
constexpr int kInFlight = QUERIES == 1 ? 4 : 2;
constexpr int kRound = kSubwarps * kInFlight;  // The keys that a warp takes at once.
constexpr int kPrefetchedKeys = 256;
constexpr int kPrefetchingTasks = 192;

// A lane's part of one head's vector.
struct Share {
  Pack<T, PACK> packs[kPacks];

  __device__ static int column(int pack) { return (pack * kSubwarp + threadIdx.x % kSubwarp) * PACK; }
  __device__ static bool inside(int pack) {
    return HEAD_SIZE == kSubwarp * kValues || column(pack) < HEAD_SIZE;
  }

  __device__ void load(const T* head) {
#pragma unroll
    for (int p = 0; p < kPacks; ++p)
      packs[p] = inside(p) ? load_pack<PACK>(head + column(p)) : Pack<T, PACK>{};
  }
  __device__ void store(T* head) const {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      if (inside(p)) store_pack(packs[p], head + column(p));
    }
  }
  __device__ float get(int i) const {
    return widen(packs[i / PACK].at[i % PACK]);
  }
  __device__ void set(int i, float value) {
    narrow(value, packs[i / PACK].at[i % PACK]);
  }
};

// One query's state. Scores are kept in base 2.
struct Query {
  float q[kValues];
  float sums[kValues];
  float largest;
  float total;

  __device__ void start(const T* head, float scale) {
    Share share;
    share.load(head);
#pragma unroll
    for (int i = 0; i < kValues; ++i) q[i] = share.get(i) * scale * kLog2E;
    largest = kNoScore;
    forget();
  }

  __device__ void forget() {
    total = 0;
#pragma unroll
    for (float& sum : sums) sum = 0;
  }

  __device__ float score(const Share& key) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kValues; ++i) sum += q[i] * key.get(i);
    return warp_sum<kSubwarp>(sum);
  }

  __device__ void rescale(float new_largest) {
    const float factor = power_of_two(largest - new_largest);
    largest = new_largest;
    total *= factor;
#pragma unroll
    for (float& sum : sums) sum *= factor;
  }

  __device__ void add(const float (&scores)[kInFlight], const Share (&values)[kInFlight]) {
    float top = largest;
#pragma unroll
    for (const float s : scores) top = fmaxf(top, s);
    rescale(top);
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const float weight = power_of_two(scores[k] - largest);
      total += weight;
#pragma unroll
      for (int i = 0; i < kValues; ++i) sums[i] += weight * values[k].get(i);
    }
  }

  __device__ void merge_subwarps() {
    rescale(warp_max(largest));
#pragma unroll
    for (int step = kSubwarp; step < kWarp; step *= 2) {
      total += __shfl_xor_sync(kAllLanes, total, step);
#pragma unroll
      for (float& sum : sums) sum += __shfl_xor_sync(kAllLanes, sum, step);
    }
  }

  // Of the block's first `count` warps, into its first.
  __device__ void merge_warps(int count) {
    __shared__ float parts[kMaxAttentionWarps][kValues + 2][kSubwarp];
    const int member = threadIdx.x % kSubwarp;
    auto& own = parts[threadIdx.x / kWarp];
    if (threadIdx.x % kWarp < kSubwarp) {
#pragma unroll
      for (int i = 0; i < kValues + 2; ++i)
        own[i][member] = i < kValues ? sums[i] : i == kValues ? largest : total;
    }
    __syncthreads();
    if (threadIdx.x >= kWarp) return;
    rescale(warp_max(threadIdx.x < count ? parts[threadIdx.x][kValues][0] : kNoScore));
    if (threadIdx.x >= kSubwarp) forget();
    for (int warp = 1 + threadIdx.x / kSubwarp; warp < count; warp += kSubwarps) {
      const float factor = power_of_two(parts[warp][kValues][member] - largest);
      total += factor * parts[warp][kValues + 1][member];
#pragma unroll
      for (int i = 0; i < kValues; ++i) sums[i] += factor * parts[warp][i][member];
    }
    merge_subwarps();
  }

  __device__ Share result() const {
    const float inverse = total == 0 ? 0 : __fdividef(1, total);
    Share share;
#pragma unroll
    for (int i = 0; i < kValues; ++i) share.set(i, sums[i] * inverse);
    return share;
  }
};

extern "C" __global__ void __launch_bounds__((QUERIES == 1 ? kMaxAttentionWarps : kAttentionWarps) * kWarp,
                                             QUERIES == 1      ? 1
                                             : HEAD_SIZE > 128 ? 2
                                                               : 4) attention(AttentionArguments a) {
  const int warps = QUERIES == 1 ? a.task_warps : 1;
  if (warps > 1) let_next_start();
  const int warp = warps > 1 ? threadIdx.x / kWarp : 0;
  const int index = warps > 1 ? blockIdx.x : blockIdx.x * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (index / HEADS >= a.span_count) return await_inputs();
  const Task task(a, index);
  if (task.count <= 0) return await_inputs();
  const int subwarp = threadIdx.x % kWarp / kSubwarp;
  const int begin = task.begin;
  const int end = task.end;

  // Found a round ahead of their keys.
  int slots[kInFlight];
  float biases[QUERIES * kInFlight] = {};
  const auto look_ahead = [&](int base) {
    if (base >= end) return;
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) slots[k] = task.slot_of(min(base + k * kSubwarps + subwarp, end - 1));
#pragma unroll
    for (int i = 0; BIASED && i < QUERIES * kInFlight; ++i) {
      const int key = base + i % kInFlight * kSubwarps + subwarp;
      biases[i] = relative_bias(a, key - (task.position + i / kInFlight), task.head);
    }
  };
  look_ahead(begin + warp * kRound);
  // Only where tasks are few. The keys of many would evict each other from L2 before their use.
  if (EARLY_LAUNCH && PAGED && warps > 1 && gridDim.x * gridDim.y <= kPrefetchingTasks) {
    for (int i = 2 * begin + threadIdx.x; i < 2 * min(end, begin + kPrefetchedKeys); i += blockDim.x) {
      const T* head = task.stored_key(task.slot_of(i / 2)) + i % 2 * kValueOffset;
#pragma unroll
      for (int column = 0; column < HEAD_SIZE; column += 64 / sizeof(T))
        asm volatile("prefetch.global.L2 [%0];" ::"l"(head + column));
    }
  }
  const int own_slot = task.stores_new_kv() && QUERIES == 1 ? task.slot_of(task.position) : 0;
  await_inputs();

  Query queries[QUERIES];
#pragma unroll
  for (int i = 0; i < QUERIES; ++i)
    queries[i].start(task.head_of(a.queries, min(i, task.count - 1)), a.scale);
  if (task.stores_new_kv() && warp == warps - 1) {
    for (int i = subwarp; i < 2 * task.count; i += kSubwarps) {
      Share share;
      share.load(task.new_key(task.position + i / 2) + i % 2 * kValueOffset);
      share.store(task.stored_key(QUERIES == 1 ? own_slot : task.slot_of(task.position + i / 2)) +
                  i % 2 * kValueOffset);
    }
  }
  for (int base = begin + warp * kRound; base < end; base += warps * kRound) {
    Share keys[kInFlight];
    Share values[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const T* source = task.source_of(min(base + k * kSubwarps + subwarp, end - 1), slots[k]);
      keys[k].load(source);
      values[k].load(source + kValueOffset);
    }
    float own_biases[QUERIES * kInFlight];
#pragma unroll
    for (int i = 0; i < QUERIES * kInFlight; ++i) own_biases[i] = biases[i];
    look_ahead(base + warps * kRound);
#pragma unroll
    for (int i = 0; i < QUERIES; ++i) {
      float scores[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int key = base + k * kSubwarps + subwarp;
        scores[k] = queries[i].score(keys[k]);
        if (CAPPED) scores[k] = soft_capped(scores[k], a.cap * kLog2E);
        if (BIASED) scores[k] += own_biases[i * kInFlight + k] * kLog2E;
        if (task.hides(key, i)) scores[k] = negative_infinity();
      }
      queries[i].add(scores, values);
    }
  }
#pragma unroll
  for (int i = 0; i < QUERIES; ++i) {
    queries[i].merge_subwarps();
    if (warps > 1 && end - begin > kRound)
      queries[i].merge_warps(min(warps, (end - begin + kRound - 1) / kRound));
    if (i < task.count && subwarp == 0 && warp == 0) queries[i].result().store(task.head_of(a.output, i));
  }
}
