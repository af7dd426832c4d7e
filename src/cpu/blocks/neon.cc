#if defined(__aarch64__)

#include "cpu/blocks/neon.h"

#include "cpu/blocks/gemm-inl.h"

namespace tolka::cpu {
namespace {

struct Neon : NeonVectors {
  template <int kBits>
  static HWY_INLINE Ints dot(Ints sum, Bytes weights, Bytes inputs) {
    const int8x16_t w = vreinterpretq_s8_u32(weights);
    const int8x16_t x = vreinterpretq_s8_u32(inputs);
    return vpadalq_s16(sum, vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(x)), vmull_high_s8(w, x)));
  }
};

}  // namespace

void multiply_blocks_neon(const BlockGemm& gemm) {
  BlockKernels<Neon>::multiply(gemm);
}

}  // namespace tolka::cpu

#endif
