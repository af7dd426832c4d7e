// Hopper's wgmma with its left factor in registers. Four warps multiply together, each with the fragments
// that mma.sync would take, and the right factor is a tile in shared memory.
#pragma once

#include "cuda/kernels/tensor_cores.cuh"

#define FOUR_SUMS(b) "+f"(sums[b][0]), "+f"(sums[b][1]), "+f"(sums[b][2]), "+f"(sums[b][3])
#define EIGHT_BLOCKS(b)                                                                                   \
  FOUR_SUMS(b), FOUR_SUMS(b + 1), FOUR_SUMS(b + 2), FOUR_SUMS(b + 3), FOUR_SUMS(b + 4), FOUR_SUMS(b + 5), \
      FOUR_SUMS(b + 6), FOUR_SUMS(b + 7)

// Over a depth of 16.
template <int kByColumns>
__device__ inline void start_step(float (&sums)[4][4], const unsigned (&left)[4], unsigned long long right,
                                  int adds) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %21, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n32k16.f32." TYPE_NAME "." TYPE_NAME
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
      "}, {%16, %17, %18, %19}, %20, adds, 1, 1, %22; }"
      : FOUR_SUMS(0), FOUR_SUMS(1), FOUR_SUMS(2), FOUR_SUMS(3)
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right), "r"(adds), "n"(kByColumns));
}
template <int kByColumns>
__device__ inline void start_step(float (&sums)[8][4], const unsigned (&left)[4], unsigned long long right,
                                  int adds) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %37, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32." TYPE_NAME "." TYPE_NAME
      " {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
      "}, {%32, %33, %34, %35}, %36, adds, 1, 1, %38; }"
      : EIGHT_BLOCKS(0)
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right), "r"(adds), "n"(kByColumns));
}
template <int kByColumns>
__device__ inline void start_step(float (&sums)[16][4], const unsigned (&left)[4], unsigned long long right,
                                  int adds) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %69, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32." TYPE_NAME "." TYPE_NAME
      " {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
      "}, {%64, %65, %66, %67}, %68, adds, 1, 1, %70; }"
      : EIGHT_BLOCKS(0), EIGHT_BLOCKS(8)
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right), "r"(adds), "n"(kByColumns));
}

// Waits for the committed steps into `sums`, which kLater other groups have followed.
template <int kLater>
__device__ inline void finish_steps(float (&sums)[4][4]) {
  asm volatile("wgmma.wait_group.sync.aligned %16;"
               : FOUR_SUMS(0), FOUR_SUMS(1), FOUR_SUMS(2), FOUR_SUMS(3)
               : "n"(kLater)
               : "memory");
}
template <int kLater>
__device__ inline void finish_steps(float (&sums)[8][4]) {
  asm volatile("wgmma.wait_group.sync.aligned %32;" : EIGHT_BLOCKS(0) : "n"(kLater) : "memory");
}
template <int kLater>
__device__ inline void finish_steps(float (&sums)[16][4]) {
  asm volatile("wgmma.wait_group.sync.aligned %64;"
               : EIGHT_BLOCKS(0), EIGHT_BLOCKS(8)
               : "n"(kLater)
               : "memory");
}
