// Attention of many short tasks, on tensor cores. It needs mma.sync for the type, and a head size in eights.
//
// A warp takes one Task, 16 keys at a time, straight from memory into registers. Both products may take the
// columns in any order, so each lane reads whole packs. Lane 4 g + t has the scores of query g for the keys
// 2 t, 2 t + 1 and those eight further on. The second product is transposed, and leaves it the columns from
// 8 g on of the queries 2 t and 2 t + 1.

#include "cuda/kernels/attention.cuh"
#include "cuda/kernels/tensor_cores.cuh"

static_assert(QUERIES == 8 && PACK == 8 && !BIASED, "");

using Pairs = Pack<unsigned, 4>;
constexpr int kKeyPacks = (HEAD_SIZE + 31) / 32;    // Of a lane, which shares a key or a query with 3 others.
constexpr int kValuePacks = (HEAD_SIZE + 63) / 64;  // Likewise, with 7 others.
// Of a multiprocessor. A beam's own past is short, so there more warps gain more than a few spills lose.
constexpr int kBlocks = HEAD_SIZE > 64 ? 3 : FRESH ? 6 : 5;

// Zeros beyond the head's end.
__device__ inline Pairs load_pairs(const T* head, int column) {
  return HEAD_SIZE % 64 == 0 || column < HEAD_SIZE
             ? load_pack<4>(reinterpret_cast<const unsigned*>(head + column))
             : Pairs{};
}

extern "C" __global__ void __launch_bounds__(kAttentionWarps* kWarp, kBlocks)
    tensor_attention(AttentionArguments a) {
  const int index = blockIdx.x * kAttentionWarps + warp_index();
  if (index / HEADS >= a.span_count) return await_inputs();
  const Task task(a, index);
  if (task.count <= 0) return await_inputs();
  const int g = threadIdx.x % kWarp / 4;
  const int t = threadIdx.x % 4;
  const auto own_key = [&](int i) { return 2 * t + i % 2 + i / 2 * 8; };
  // A lane finds one key's cell, a round ahead. The last key stands in for those beyond it.
  const auto find_cell = [&](int base) {
    return base < task.end ? task.cell_of(min(base + static_cast<int>(threadIdx.x % 16), task.end - 1)) : 0;
  };
  int cell = find_cell(task.begin);
  await_inputs();

  Pairs query[kKeyPacks];
#pragma unroll
  for (int p = 0; p < kKeyPacks; ++p)
    query[p] = load_pairs(task.head_of(a.queries, min(g, task.count - 1)), 32 * p + 8 * t);
  float sums[4 * kValuePacks][4] = {};
  float largest = kNoScore;
  float total = 0;
  for (int base = task.begin; base < task.end; base += 16) {
    const auto source = [&](int i) {
      return task.source_of(min(base + i, task.end - 1), __shfl_sync(kAllLanes, cell, i));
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
    const int next_cell = find_cell(base + 16);
    if (task.stores_fresh() && base + 16 > task.position) {
      const auto keep = [&](int i, const Pairs& pairs, int offset, int column) {
        T* target = task.stored_key(__shfl_sync(kAllLanes, cell, i)) + offset + column;
        if (base + i >= task.position && base + i < task.position + task.count && column < HEAD_SIZE)
          store_pack(pairs, reinterpret_cast<unsigned*>(target));
      };
#pragma unroll
      for (int i = 0; i < 2 * kKeyPacks; ++i) keep(i % 2 * 8 + g, keys[i % 2][i / 2], 0, i / 2 * 32 + 8 * t);
#pragma unroll
      for (int i = 0; i < 4 * kValuePacks; ++i)
        keep(own_key(i % 4), values[i % 4][i / 4], kValueOffset, i / 4 * 64 + 8 * g);
    }
    cell = next_cell;

    float products[2][4] = {};
#pragma unroll
    for (int k = 0; k < 4 * kKeyPacks; k += 2) {
      const unsigned left[4] = {query[k / 4].at[k % 4], 0, query[k / 4].at[k % 4 + 1], 0};
#pragma unroll
      for (int i = 0; i < 2; ++i)
        multiply_add(products[i], left, keys[i][k / 4].at[k % 4], keys[i][k / 4].at[k % 4 + 1]);
    }
    float scores[4];
    float top = largest;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      scores[i] = task.hides(base + own_key(i), g) ? negative_infinity()
                                                   : products[i / 2][i % 2] * (a.scale * kLog2E);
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
  const float inverse = total == 0 ? 0 : __fdividef(1, total);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const float scale = __shfl_sync(kAllLanes, inverse, 8 * t + 4 * i);
#pragma unroll
    for (int p = 0; p < kValuePacks; ++p) {
      Pairs pairs;
#pragma unroll
      for (int j = 0; j < 4; ++j)
        pairs.at[j] = pack_pair(sums[4 * p + j][i] * scale, sums[4 * p + j][i + 2] * scale);
      if (2 * t + i < task.count && 64 * p + 8 * g < HEAD_SIZE)
        store_pack(pairs, reinterpret_cast<unsigned*>(task.head_of(a.output, 2 * t + i) + 64 * p + 8 * g));
    }
  }
}
