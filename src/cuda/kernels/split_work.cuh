// For work that several blocks share. Each leaves its partial result in global memory, and the one that
// arrives last combines them all. It does so in a fixed order, so the result does not depend on which it is.
#pragma once

#include "cuda/kernels/prelude.cuh"

#if TIER >= 70
#define FENCE "fence.acq_rel.gpu"
#else
#define FENCE "membar.gl"
#endif

// For one thread, after a barrier with all that wrote the partial result. The counter is left at 0.
__device__ inline bool arrives_last(unsigned* counter, int parts) {
  unsigned earlier;
  asm volatile(FENCE "; atom.global.inc.u32 %0, [%1], %2; " FENCE ";"
               : "=r"(earlier)
               : "l"(counter), "r"(parts - 1)
               : "memory");
  return earlier == parts - 1;
}

// From the L2 cache, where other blocks' stores are.
__device__ inline Pack<float, 4> load_partial(const float* source) {
  Pack<float, 4> pack;
  asm volatile("ld.global.cg.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(pack.at[0]), "=f"(pack.at[1]), "=f"(pack.at[2]), "=f"(pack.at[3])
               : "l"(source));
  return pack;
}
