#if defined(__x86_64__)

#include <hwy/base.h>
#include <immintrin.h>

#include <cstdlib>
#include <cstring>

#include "cpu/blocks/gemm.h"

HWY_PUSH_ATTRIBUTES("avx512f,avx512bw,avx512vnni")
#include "cpu/blocks/gemm-inl.h"

namespace tolka::cpu {
namespace {

struct Vnni {
  using Bytes = uint32_t __attribute__((vector_size(64)));
  using Ints = int32_t __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  static constexpr int kTileRows = 6;
  static constexpr int kTileVectors = 2;
  static constexpr bool kUnsignedBytes = true;

  static HWY_INLINE Floats load_halves(const void* halves) {
    return _mm512_maskz_cvtph_ps(0xffff, _mm256_loadu_si256(static_cast<const __m256i*>(halves)));
  }
  static HWY_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

  // With the intrinsic, GCC copies each sum to another register and back.
  template <int kBits>
  static HWY_INLINE Ints dot(Ints sum, Bytes weights, Bytes inputs) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(inputs));
    return sum;
  }
  template <int kBits>
  static HWY_INLINE Ints widen(Ints sum) {
    return sum;
  }
};

}  // namespace
}  // namespace tolka::cpu
HWY_POP_ATTRIBUTES

void tolka::cpu::multiply_blocks_vnni(const BlockGemm& gemm) {
  BlockKernels<Vnni>::multiply(gemm);
}

#endif
