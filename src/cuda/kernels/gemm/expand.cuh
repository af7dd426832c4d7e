// Weights of one byte, expanded in registers to the kernel's 16-bit TYPE. It needs the Ampere tier.
#pragma once

#include "cuda/kernels/tensor_cores.cuh"

// By which expanded weights are too small. bfloat16 has no power of two that would save it.
constexpr float kExpansionScale = WEIGHT_TYPE == kInt8 ? 64 : 1;

// Two neighbouring bytes of a word, from number `first` on. Nothing is rounded.
__device__ inline unsigned expand_pair(unsigned word, unsigned first) {
  constexpr bool kIsHalf = TYPE == kFloat16;
  if (WEIGHT_TYPE == kFloat8) {
    // Each byte is extended by its sign, and moved so that the mantissas start alike. A power of two then
    // makes up for the exponents' biases.
    unsigned both;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(both) : "r"(word), "r"(0x9180 + 0x1111 * first));
    return multiply_add_pairs(kIsHalf ? both << 7 & 0xbf80bf80 : both << 4 & 0x87f087f0,
                              kIsHalf ? 0x5c005c00 : 0x7b807b80, 0x80008000);
  }
  // A byte becomes the mantissa of 16 in float16. In bfloat16 it is a subnormal number, or one just above
  // those.
  const unsigned both = __byte_perm(word, kIsHalf ? 0x4c4c : 0, 0x4140 + 0x101 * first);
  return kIsHalf ? multiply_add_pairs(both, 0x3c003c00, 0xcc80cc80)
                 : multiply_add_pairs(both, 0x7f007f00, 0xc000c000);
}
