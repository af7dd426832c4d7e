// The wgmma of hopper_linear.cu: 64 rows of weights times ROWS of inputs, over a slice of 128 bytes of those.
#pragma once

#include "cuda/kernels/tensor_cores.cuh"

using Sums = float[ROWS / 2];

// clang-format off
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define TEN(n) ", %" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n "8, %" #n "9"
#define FIRST_30 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9" TEN(1) TEN(2)
#define FIRST_60 FIRST_30 TEN(3) TEN(4) TEN(5)
#define FIRST_90 FIRST_60 TEN(6) TEN(7) TEN(8)
#if ROWS == 64
#define SHAPE "m64n64"
#define SUMS SUMS_32(0)
#define SUM_NAMES FIRST_30 ", %30, %31"
#define TWO_TILES "%32, %33"
#define REGISTERS_AND_TILE "{%32, %33, %34, %35}, %36"
#elif ROWS == 128
#define SHAPE "m64n128"
#define SUMS SUMS_32(0), SUMS_32(32)
#define SUM_NAMES FIRST_60 ", %60, %61, %62, %63"
#define TWO_TILES "%64, %65"
#define REGISTERS_AND_TILE "{%64, %65, %66, %67}, %68"
#elif ROWS == 192
#define SHAPE "m64n192"
#define SUMS SUMS_32(0), SUMS_32(32), SUMS_32(64)
#define SUM_NAMES FIRST_90 ", %90, %91, %92, %93, %94, %95"
#define TWO_TILES "%96, %97"
#define REGISTERS_AND_TILE "{%96, %97, %98, %99}, %100"
#elif ROWS == 256
#define SHAPE "m64n256"
#define SUMS SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)
#define SUM_NAMES FIRST_90 TEN(9) TEN(10) TEN(11) ", %120, %121, %122, %123, %124, %125, %126, %127"
#define TWO_TILES "%128, %129"
#define REGISTERS_AND_TILE "{%128, %129, %130, %131}, %132"
#endif
#define STEP(types, factors) "wgmma.mma_async.sync.aligned." SHAPE types " {" SUM_NAMES "}, " factors ", 1, 1, 1"
// clang-format on

__device__ inline void start_steps(Sums& sums, unsigned left, unsigned right) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < 4; ++k) {
#if WEIGHT_TYPE == 5
    asm volatile(STEP("k32.f32.e4m3.e4m3", TWO_TILES) ";"
#else
    asm volatile(STEP("k16.f32." TYPE_NAME "." TYPE_NAME, TWO_TILES) ", 0, 0;"
#endif
                 : SUMS
                 : "l"(describe_tile(left) + 2 * k), "l"(describe_tile(right) + 2 * k));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ inline void start_steps(Sums& sums, const unsigned (&left)[4][4], unsigned right) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    asm volatile(STEP("k16.f32." TYPE_NAME "." TYPE_NAME, REGISTERS_AND_TILE) ", 0;"
                 : SUMS
                 : "r"(left[k][0]), "r"(left[k][1]), "r"(left[k][2]), "r"(left[k][3]),
                   "l"(describe_tile(right) + 2 * k));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ inline void finish_steps(Sums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
}
