// The heart of the large GEMMs on Hopper.
//
// A block stays on its multiprocessor, and takes one tile of 128 x 256 outputs after another. One thread has
// the copy engine fill a ring of stages with slices of both factors; the two blocks of a cluster take tiles
// of the same columns, and each fetches half of the right factor for both. Two groups of four warps multiply,
// 64 rows each.
#pragma once

#include "cuda/kernels/bulk_copies.cuh"

using Tiles = FusedTiles;
constexpr int kBoxBytes = Tiles::kBoxRows * 2 * kBoxColumns;

// In blocks of 16 x 8, of which lane 4 g + t has columns 2 t and 2 t + 1 of rows g and g + 8.
using Sums = float[Tiles::kColumns / 2];

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

template <bool kLeftTransposed, bool kRightTransposed>
__device__ inline void start_gemms(Sums& sums, unsigned left, unsigned right, bool adds) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < kBoxColumns / 16; ++k) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.b32 adds, %130, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n256k16.f32." TYPE_NAME "." TYPE_NAME
        " {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
        "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
        "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
        "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
        "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, adds, 1, 1, %131, %132; }"
        : SUMS_64(0), SUMS_64(64)
        : "l"(describe_tile(left) + (kLeftTransposed ? 128 : 2) * k),
          "l"(describe_tile(right) + (kRightTransposed ? 128 : 2) * k), "r"(static_cast<int>(adds) + k),
          "n"(kLeftTransposed ? 1 : 0), "n"(kRightTransposed ? 1 : 0));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// It lies at the start of shared memory. Each thread keeps its own place in it.
template <int kStages, bool kLeftTransposed, bool kRightTransposed>
class GemmRing {
 public:
  __device__ GemmRing() {
    extern __shared__ char memory[];
    base_ = (shared_address(memory) + 1023) & ~1023U;
  }

  // Of the shared memory that is left.
  __device__ unsigned end() const { return left(kStages) + 1024; }

  // One thread calls fetcher(), and the warps that multiply call multiplier(), for the same tiles.
  template <typename Fetcher, typename Multiplier>
  __device__ void run(const Fetcher& fetcher, const Multiplier& multiplier) {
    if (threadIdx.x < kStages) {
      filled(threadIdx.x).start(1);
      emptied(threadIdx.x).start(2 * Tiles::kWarps);
    }
    share_barriers();
    await_inputs();
    if (threadIdx.x >= Tiles::kWarps * kWarp) {
      asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
      if (threadIdx.x != Tiles::kWarps * kWarp) return;
      fetcher();
      // The other block signals this one's barriers to the last, so they have to stay.
      for (int i = 0; i < kStages; ++i, advance()) emptied(stage_).wait(parity_ ^ 1);
    } else {
      asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
      multiplier();
    }
  }

  __device__ void fetch(const TensorMap& lefts, const TensorMap& rights, int row, int column, int depth) {
    for (int k = 0; k < depth; k += kBoxColumns, advance()) {
      emptied(stage_).wait(parity_ ^ 1);
      const Barrier barrier = filled(stage_);
      barrier.announce(Tiles::kStageBytes);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int top = row + i * Tiles::kBoxRows;
        load_box(lefts, kLeftTransposed ? k : top, kLeftTransposed ? top : k, left(stage_) + i * kBoxBytes,
                 barrier);
        const int box = blockIdx.x % 2 * 2 + i;
        const int first = column + box * Tiles::kBoxRows;
        load_box_for_both(rights, kRightTransposed ? k : first, kRightTransposed ? first : k,
                          right(stage_) + box * kBoxBytes, barrier);
      }
    }
  }

  // Calls meanwhile(slice, the group's box of the left factor) while each slice is under way.
  template <typename Meanwhile>
  __device__ void multiply(Sums& sums, int warp, int slices, const Meanwhile& meanwhile) {
    int last_stage = 0;
    for (int slice = 0; slice < slices; ++slice, advance()) {
      filled(stage_).wait(parity_);
      const unsigned box = left(stage_) + warp / 4 * kBoxBytes;
      start_gemms<kLeftTransposed, kRightTransposed>(sums, box, right(stage_), slice > 0);
      asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (slice > 0) release(last_stage);
      last_stage = stage_;
      meanwhile(slice, box);
      __syncwarp();
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
    release(last_stage);
  }

 private:
  __device__ unsigned left(int stage) const {
    return base_ + stage * Tiles::kStageBytes;
  }
  __device__ unsigned right(int stage) const {
    return left(stage) + 2 * kBoxBytes;
  }
  __device__ Barrier filled(int stage) const {
    return {left(kStages) + 8 * stage};
  }
  __device__ Barrier emptied(int stage) const {
    return filled(kStages + stage);
  }

  __device__ void release(int stage) const {
    if (threadIdx.x % kWarp < 2) emptied(stage).arrive(threadIdx.x % kWarp);
  }

  __device__ void advance() {
    if (++stage_ < kStages) return;
    stage_ = 0;
    parity_ ^= 1;
  }

  unsigned base_;
  int stage_ = 0;
  int parity_ = 0;
};

// For the warps that multiply. No other thread adds to these values, so the order is fixed, and this way of
// adding does not wait for them. `cols` is even.
__device__ inline void add_tile(const Sums& sums, const Rows& output, int row, int column, int rows,
                                int cols) {
  row += threadIdx.x / kWarp * Tiles::kWarpRows + threadIdx.x % kWarp / 4;
  column += threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < Tiles::kColumns / 4; ++i) {
    if (row + i % 2 * 8 >= rows || column + i / 2 * 8 >= cols) continue;
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(row_of<float>(output, row + i % 2 * 8) +
                                                               column + i / 2 * 8),
                 "f"(sums[2 * i]), "f"(sums[2 * i + 1])
                 : "memory");
  }
}
