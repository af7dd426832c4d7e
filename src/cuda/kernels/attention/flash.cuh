// What the flash attention kernels share. They need mma.sync for the type, and a head size in eights.
//
// Each warp holds 16 rows of one side (queries, or keys) in registers, while tiles of STEP rows of the other
// side stream through shared memory, two stages deep. All products are of two kinds: registers times a tile's
// rows, and registers times its columns. Over long spans the gradient is two passes, one for each side, which
// costs two more products than one would but needs no atomics.
//
// In a block of 16 x 8 sums, lane 4 g + t has columns 2 t and 2 t + 1 of rows g and g + 8. Hopper's wgmma has
// the same layout, and reads tiles in the same swizzle, so it stands in wherever a tile is 64 x 64, or has
// 128 rows, and in the gradient of heads of 128.
#pragma once

#include "cuda/kernels/training_arguments.h"
#include "cuda/kernels/warpgroup.cuh"

using T = Element<TYPE>;
constexpr int kThreads = WARPS * kWarp;
constexpr int kBlockRows = 16 * WARPS;
constexpr int kWidth = (HEAD_SIZE + 15) / 16 * 16;
constexpr int kGroup = HEADS / KV_HEADS;
constexpr int kTileBytes = (kWidth + 63) / 64 * STEP * 128;

#if TIER >= 90 && ((HEAD_SIZE == 64 && STEP == 64) || STEP == 128 || (defined(KEYS) && HEAD_SIZE == 128)) && \
    WARPS % 4 == 0
#define WARPGROUPS 1
#else
#define WARPGROUPS 0
#endif
constexpr int kSubwarpRows = WARPGROUPS ? 64 : 16;  // Those of the warps that multiply together.

// This lane's row in either half of its warp's 16, and its first column in a block of sums.
__device__ inline int own_row(int half) {
  return threadIdx.x % kWarp / 4 + 8 * half;
}
__device__ inline int own_column() {
  return threadIdx.x % 4 * 2;
}

// The four lanes of a row swap pairs, between having one in each of four blocks and having 16 whole bytes.
__device__ inline void swap_pairs(Pack<unsigned, 4>& pairs) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int bit = 1 << (i / 2);
    const int j = i % 2 * (3 - bit);
    const bool is_upper = (threadIdx.x & bit) != 0;
    const unsigned got = __shfl_xor_sync(kAllLanes, is_upper ? pairs.at[j] : pairs.at[j + bit], bit);
    pairs.at[j] = is_upper ? got : pairs.at[j];
    pairs.at[j + bit] = is_upper ? pairs.at[j + bit] : got;
  }
}

// 16 rows of a left factor.
template <int kCols>
struct Left {
  unsigned at[kCols / 16][4];
};

// One on its way from memory. Nothing waits for it before arranged().
//
// What wgmma reads in a loop must come straight from its loads. If the lanes have swapped it, the assemblers
// of CUDA 12.1 to 13.0 reuse its registers after the first round.
struct Coming {
  Pack<unsigned, 4> packs[(kWidth + 31) / 32][2];

  // Of the rows from `first` on, `count` exist.
  __device__ Coming(const Rows& rows, int first, int count, int head) {
#pragma unroll
    for (int i = 0; i < (kWidth + 31) / 32 * 2; ++i) {
      const int column = i / 2 * 32 + threadIdx.x % 4 * (WARPGROUPS ? 2 : 8);
      const auto* source = reinterpret_cast<const unsigned*>(row_of<T>(rows, first + own_row(i % 2)) +
                                                             head * HEAD_SIZE + column);
      const bool inside = own_row(i % 2) < count && column < HEAD_SIZE;
#if WARPGROUPS
#pragma unroll
      for (int j = 0; j < 4; ++j) packs[i / 2][i % 2].at[j] = inside ? source[4 * j] : 0;
#else
      packs[i / 2][i % 2] = inside ? load_pack<4>(source) : Pack<unsigned, 4>{};
#endif
    }
  }

  __device__ Left<kWidth> arranged() const {
    Left<kWidth> left;
#pragma unroll
    for (int i = 0; i < (kWidth + 31) / 32 * 2; ++i) {
      Pack<unsigned, 4> pairs = packs[i / 2][i % 2];
      if (!WARPGROUPS) swap_pairs(pairs);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (i / 2 * 2 + j / 2 < kWidth / 16) left.at[i / 2 * 2 + j / 2][j % 2 * 2 + i % 2] = pairs.at[j];
      }
    }
    return left;
  }
};

// 16 rows of sums. Element i of a block lies in half i / 2 of the rows.
template <int kCols>
struct Sums {
  float at[kCols / 8][4];

  __device__ Left<kCols> narrowed() const {
    Left<kCols> left;
#pragma unroll
    for (int i = 0; i < kCols / 4; ++i)
      left.at[i / 4][i % 4] = pack_pair(at[i / 2][i % 2 * 2], at[i / 2][i % 2 * 2 + 1]);
    return left;
  }

  __device__ void store(const Rows& rows, int first, int count, int head, float low_scale, float high_scale,
                        int first_column = 0) const {
    const int t = first_column / 8 + threadIdx.x % 4;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float scale = half == 0 ? low_scale : high_scale;
#pragma unroll
      for (int block = 0; block < kCols / 8; block += 4) {
        Pack<unsigned, 4> pairs;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const int b = block + j < kCols / 8 ? block + j : block;
          pairs.at[j] = pack_pair(at[b][2 * half] * scale, at[b][2 * half + 1] * scale);
        }
        swap_pairs(pairs);
        if (own_row(half) >= count || (block + t) * 8 >= HEAD_SIZE) continue;
        T* target = row_of<T>(rows, first + own_row(half)) + head * HEAD_SIZE + (block + t) * 8;
        store_pack(pairs, reinterpret_cast<unsigned*>(target));
      }
    }
  }
};

// STEP rows in shared memory.
struct Tile {
  unsigned address;

  __device__ unsigned chunk(int row, int index) const { return address + swizzled<STEP>(row, index); }

  // Starts a copy. Rows from `count` on become zeros. With PAGED, `first` is a place in the table of `slots`.
  __device__ void fetch(const Rows& rows, int first, int count, int head, const int* slots = nullptr) const {
    constexpr int kChunks = kWidth / 8;
    const T* corner = row_of<T>(rows, PAGED ? 0 : first) + head * HEAD_SIZE;
#pragma unroll
    for (int start = 0; start < STEP * kChunks; start += kThreads) {
      const unsigned i = start + threadIdx.x;
      if (STEP * kChunks % kThreads != 0 && i >= STEP * kChunks) break;
      const int row = i / kChunks;
      const int index = i % kChunks;
      const bool inside = row < count && index * 8 < HEAD_SIZE;
      const T* source = PAGED ? corner + (inside ? slots[first + row] * rows.stride + index * 8 : 0)
                              : corner + (inside ? row * static_cast<int>(rows.stride) + index * 8 : 0);
      start_copy<16>(chunk(row, index), source, inside);
    }
  }
};

// Two tiles for each of two stages.
struct Stages {
  unsigned address;

  __device__ Stages() {
    __shared__ __align__(1024) char tiles[4 * kTileBytes];
    address = shared_address(tiles);
  }
  __device__ Tile tile(int stage, int index) const { return {address + (2 * stage + index) * kTileBytes}; }

  // After this, what was fetched may be read, and the other stage may be overwritten.
  __device__ static void turn() {
    finish_copies();
#if WARPGROUPS
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
    __syncthreads();
  }
};

#if WARPGROUPS

// GEMMs run in the background, until finish_gemm().
template <int kByColumns, int kCols, int kDepth>
__device__ inline void start_gemm(Sums<kCols>& sums, const Left<kDepth>& left, Tile tile) {
  const unsigned long long descriptor = describe_tile<STEP>(tile.address);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < kDepth / 16; ++k) {
    const int offset = kByColumns ? swizzled<STEP>(16 * k, 0) : swizzled<STEP>(0, 2 * k);
    start_step<kByColumns>(sums.at, left.at[k], descriptor + offset / 16, kByColumns + k);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ inline void multiply_by_rows(Sums<STEP>& sums, const Left<kWidth>& left, Tile tile) {
  start_gemm<0>(sums, left, tile);
}
__device__ inline void add_by_columns(Sums<kWidth>& sums, const Left<STEP>& left, Tile tile,
                                      int /*first_column*/ = 0) {
  start_gemm<1>(sums, left, tile);
}

// Waits for the product into `sums`, which kLater others have followed.
template <int kLater, int kCols>
__device__ inline void finish_gemm(Sums<kCols>& sums) {
  finish_steps<kLater>(sums.at);
}

#else

// sums = left x tile'.
__device__ inline void multiply_by_rows(Sums<STEP>& sums, const Left<kWidth>& left, Tile tile) {
  const int lane = threadIdx.x % kWarp;
  sums = {};
#pragma unroll
  for (int k = 0; k < kWidth / 16; ++k) {
#pragma unroll
    for (int j = 0; j < STEP / 16; ++j) {
      unsigned b[4];
      load_matrices<false>(b, tile.chunk(16 * j + lane % 8 + lane / 16 * 8, 2 * k + lane / 8 % 2));
      multiply_add(sums.at[2 * j], left.at[k], b[0], b[1]);
      multiply_add(sums.at[2 * j + 1], left.at[k], b[2], b[3]);
    }
  }
}

// sums += left x tile, for some of the tile's columns.
template <int kCols>
__device__ inline void add_by_columns(Sums<kCols>& sums, const Left<STEP>& left, Tile tile,
                                      int first_column = 0) {
  const int lane = threadIdx.x % kWarp;
#pragma unroll
  for (int k = 0; k < STEP / 16; ++k) {
#pragma unroll
    for (int j = 0; j < kCols / 16; ++j) {
      if (kWidth % kCols != 0 && first_column + 16 * j >= kWidth) continue;
      unsigned b[4];
      load_matrices<true>(b, tile.chunk(16 * k + lane % 16, first_column / 8 + 2 * j + lane / 16));
      multiply_add(sums.at[2 * j], left.at[k], b[0], b[1]);
      multiply_add(sums.at[2 * j + 1], left.at[k], b[2], b[3]);
    }
  }
}

template <int kLater, int kCols>
__device__ inline void finish_gemm(Sums<kCols>& /*sums*/) {}

#endif

constexpr int kFar = 1 << 29;  // Beyond any span.

// Which rows of the streamed side the held side's rows see: row i sees [first(i), end(i)). Both rise with i.
struct Sight {
  int held;
  int count;   // Of streamed rows.
  int before;  // From i to first(i).
  int after;   // From i to end(i).

  __device__ static Sight of_queries(const AttentionArguments& f, const ops::AttentionSpan& span) {
    const int end = span.keys - span.queries + 1;
    return {span.queries, span.keys, f.window > 0 ? end - f.window : -kFar, f.causal ? end : kFar};
  }
  __device__ static Sight of_keys(const AttentionArguments& f, const ops::AttentionSpan& span) {
    const int first = span.queries - span.keys;
    return {span.keys, span.queries, f.causal ? first : -kFar, f.window > 0 ? first + f.window : kFar};
  }

  __device__ int first(int row) const { return max(0, row + before); }
  __device__ int end(int row) const { return min(count, row + after); }

  // Whether any of the rows that multiply together with `row` sees the tile at `start`.
  __device__ bool meets(int row, int start) const {
    const int top = row / kSubwarpRows * kSubwarpRows;
    return top < held && start < end(top + kSubwarpRows - 1) && start + STEP > first(top);
  }

  // Sets to minus infinity the scores that a warp's rows, from `row` on, do not see.
  __device__ void mask(Sums<STEP>& scores, int row, int start) const {
    if (start >= first(row + 15) && start + STEP <= end(row)) return;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int low = first(row + own_row(half)) - start - own_column();
      const int high = end(row + own_row(half)) - start - own_column();
#pragma unroll
      for (int i = 0; i < STEP / 4; ++i) {
        const int column = i / 2 * 8 + i % 2;
        if (column < low || column >= high) scores.at[i / 2][2 * half + i % 2] = negative_infinity();
      }
    }
  }
};

// A block's part: some of the blocks of held rows of one head of one span.
template <int kHeads>
struct Task {
  ops::AttentionSpan span;
  int head;
  int share;

  __device__ explicit Task(const PackedAttentionArguments& a)
      : span(a.forward.spans[block_from_end() / a.shares / kHeads]),
        head(blockIdx.x / a.shares % kHeads),
        share(blockIdx.x % a.shares) {}
};

// Calls visit(keys, values, start) for each tile that the block's queries, from `top` on, see; and before
// that prepare(), while the first is on its way.
template <typename Prepare, typename Visit>
__device__ inline void for_each_key_tile(const AttentionArguments& f, const Task<HEADS>& task,
                                         const Sight& sight, int top, const Prepare& prepare,
                                         const Visit& visit) {
  const Stages stages;
  const int end = sight.end(min(top + kBlockRows, task.span.queries) - 1);
  const auto fetch = [&](int stage, int start) {
    if (start >= end) return;
    stages.tile(stage, 0).fetch(f.kv, task.span.first_key + start, end - start, task.head / kGroup, f.slots);
    stages.tile(stage, 1).fetch(f.kv, task.span.first_key + start, end - start, KV_HEADS + task.head / kGroup,
                                f.slots);
  };
  int start = sight.first(top);
  fetch(0, start);
  prepare();
  for (int stage = 0; start < end; start += STEP, stage ^= 1) {
    stages.turn();
    fetch(stage ^ 1, start + STEP);
    visit(stages.tile(stage, 0), stages.tile(stage, 1), start);
  }
  __syncthreads();
}
