// One warp's attention of up to 8 queries, on tensor cores. It needs mma.sync for the type, and a head size
// in eights.
//
// It takes 16 keys at a time, straight from memory into registers. Both products may take the columns in any
// order, so each lane reads whole packs. Lane 4 g + t has the scores of query g for the keys 2 t, 2 t + 1 and
// those eight further on. The second product is transposed, and leaves it the columns from 8 g on of the
// queries 2 t and 2 t + 1.
#pragma once

#include "cuda/kernels/attention/attention.cuh"
#include "cuda/kernels/tensor_cores.cuh"

static_assert(PACK == 8, "");

using Pairs = Pack<unsigned, 4>;
constexpr int kKeyPacks = (HEAD_SIZE + 31) / 32;    // Of a lane, which shares a key or a query with 3 others.
constexpr int kValuePacks = (HEAD_SIZE + 63) / 64;  // Likewise, with 7 others.

// Zeros beyond the head's end.
__device__ inline Pairs load_pairs(const T* head, int column) {
  return HEAD_SIZE % 64 == 0 || column < HEAD_SIZE
             ? load_pack<4>(reinterpret_cast<const unsigned*>(head + column))
             : Pairs{};
}

struct WarpAttention {
  const Task& task;
  int first;   // Of the warp's keys.
  int stride;  // From one round's keys to the next.
  int slot = find_slot(first);
  int next_slot = find_slot(first + stride);
  float sums[4 * kValuePacks][4] = {};
  float largest = kNoScore;  // Of query g's scores, in base 2.
  float total = 0;           // Of its weights.

  // May come before await_inputs().
  __device__ WarpAttention(const Task& task, int first, int stride)
      : task(task), first(first), stride(stride) {}

  // A lane finds one key's slot, two rounds ahead. The last key stands in for those beyond it.
  __device__ int find_slot(int base) const {
    return base < task.end ? task.slot_of(min(base + static_cast<int>(threadIdx.x % 16), task.end - 1)) : 0;
  }

  // The keys and values of the round from `base` on, into the L2 cache.
  __device__ void prefetch(int base, int its_slot) const {
    if (base >= task.end) return;
    const T* source = task.stored_key(its_slot) + threadIdx.x / 16 % 2 * kValueOffset;
#pragma unroll
    for (int column = 0; column < HEAD_SIZE; column += 64)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(source + column));
  }

  // Query g is the task's `own_query` in `own_head`, counted from the task's.
  // rotate(a lane's packs, is_key, whether to change them) is applied to the queries and to a step's new key.
  template <typename Rotate>
  __device__ void run(int own_query, int own_head, const Rotate& rotate) {
    const int g = threadIdx.x % kWarp / 4;
    const int t = threadIdx.x % 4;
    const auto own_key = [&](int i) { return 2 * t + i % 2 + i / 2 * 8; };
    const T* head = task.head_of(task.a.queries, own_query) + own_head * HEAD_SIZE;
    Pairs query[kKeyPacks];
#pragma unroll
    for (int p = 0; p < kKeyPacks; ++p) query[p] = load_pairs(head, 32 * p + 8 * t);
    for (int base = first; base < task.end; base += stride) {
      const auto source = [&](int i) {
        return task.source_of(min(base + i, task.end - 1), __shfl_sync(kAllLanes, slot, i));
      };
      Pairs keys[2][kKeyPacks];
      Pairs values[4][kValuePacks];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const T* key = source(8 * i + g);
#pragma unroll
        for (int p = 0; p < kKeyPacks; ++p) keys[i][p] = load_pairs(key, 32 * p + 8 * t);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const T* value = source(own_key(i)) + kValueOffset;
#pragma unroll
        for (int p = 0; p < kValuePacks; ++p) values[i][p] = load_pairs(value, 64 * p + 8 * g);
      }
      prefetch(base + stride, next_slot);
      const int later_slot = find_slot(base + 2 * stride);
      float biases[4] = {};
#pragma unroll
      for (int i = 0; BIASED && i < 4; ++i)
        biases[i] =
            relative_bias(task.a, base + own_key(i) - (task.position + own_query), task.head + own_head);
      if (base == first) rotate(query, false, true);
#pragma unroll
      for (int i = 0; ROPE && i < 2; ++i) {
        const int owner = task.position - base - 8 * i;
        if (owner >= 0 && owner < 8) rotate(keys[i], true, g == owner);
      }
      if (task.stores_new_kv() && base + 16 > task.position) {
        const auto keep = [&](int i, const Pairs& pairs, int offset, int column) {
          T* target = task.stored_key(__shfl_sync(kAllLanes, slot, i)) + offset + column;
          if (base + i >= task.position && base + i < task.position + task.count && column < HEAD_SIZE)
            store_pack(pairs, reinterpret_cast<unsigned*>(target));
        };
#pragma unroll
        for (int i = 0; i < 2 * kKeyPacks; ++i)
          keep(i % 2 * 8 + g, keys[i % 2][i / 2], 0, i / 2 * 32 + 8 * t);
#pragma unroll
        for (int i = 0; i < 4 * kValuePacks; ++i)
          keep(own_key(i % 4), values[i % 4][i / 4], kValueOffset, i / 4 * 64 + 8 * g);
      }
      slot = next_slot;
      next_slot = later_slot;

      float gemms[2][4] = {};
#pragma unroll
      for (int k = 0; k < 4 * kKeyPacks; k += 2) {
        const unsigned left[4] = {query[k / 4].at[k % 4], 0, query[k / 4].at[k % 4 + 1], 0};
#pragma unroll
        for (int i = 0; i < 2; ++i)
          multiply_add(gemms[i], left, keys[i][k / 4].at[k % 4], keys[i][k / 4].at[k % 4 + 1]);
      }
      float scores[4];
      float top = largest;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        float score = gemms[i / 2][i % 2] * (task.a.scale * kLog2E);
        if (CAPPED) score = soft_capped(score, task.a.cap * kLog2E);
        if (BIASED) score += biases[i] * kLog2E;
        scores[i] = task.hides(base + own_key(i), own_query) ? negative_infinity() : score;
        top = fmaxf(top, scores[i]);
      }
      top = warp_max<4>(top);
      const float factor = power_of_two(largest - top);
      largest = top;
      total *= factor;
#pragma unroll
      for (float& score : scores) total += score = power_of_two(score - top);

      const float factors[2] = {__shfl_sync(kAllLanes, factor, 8 * t),
                                __shfl_sync(kAllLanes, factor, 8 * t + 4)};
#pragma unroll
      for (int j = 0; j < 4 * kValuePacks; ++j) {
        unsigned left[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          sums[j][i] *= factors[i % 2];
          left[i] = __byte_perm(values[i / 2 * 2][j / 4].at[j % 4], values[i / 2 * 2 + 1][j / 4].at[j % 4],
                                i % 2 == 0 ? 0x5410 : 0x7632);
        }
        multiply_add(sums[j], left, pack_pair(scores[0], scores[1]), pack_pair(scores[2], scores[3]));
      }
    }
    total = warp_sum<4>(total);
  }

  // The sums of query 2 t + i, from column 64 pack + 8 g on.
  __device__ Pack<float, 8> columns(int i, int pack) const {
    Pack<float, 8> values;
#pragma unroll
    for (int j = 0; j < 8; ++j) values.at[j] = sums[4 * pack + j / 2][i + j % 2 * 2];
    return values;
  }
};
