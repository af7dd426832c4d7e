#if defined(__aarch64__)

#include "cpu/blocks/neon.h"

// Older assemblers take the extension only on top of the architecture that introduced it.
#if defined(__clang__)
HWY_PUSH_ATTRIBUTES("dotprod")
#elif defined(__ARM_FEATURE_DOTPROD)
HWY_PUSH_ATTRIBUTES("+dotprod")
#else
HWY_PUSH_ATTRIBUTES("arch=armv8.2-a+dotprod")
#endif
#include "cpu/blocks/gemm-inl.h"

namespace tolka::cpu {
namespace {

struct Dotprod : NeonVectors {
  template <int kBits>
  static HWY_INLINE Ints dot(Ints sum, Bytes weights, Bytes inputs) {
    asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(weights), "w"(inputs));
    return sum;
  }
};

}  // namespace
}  // namespace tolka::cpu
HWY_POP_ATTRIBUTES

void tolka::cpu::multiply_blocks_dotprod(const BlockGemm& gemm) {
  BlockKernels<Dotprod>::multiply(gemm);
}

#endif
