#if defined(__x86_64__)

#include <hwy/base.h>
#include <immintrin.h>

#include <cstdlib>
#include <cstring>

#include "cpu/blocks/gemm.h"

HWY_PUSH_ATTRIBUTES("avx2,fma,f16c")
#include "cpu/blocks/gemm-inl.h"

namespace tolka::cpu {
namespace {

struct Avx2 {
  using Bytes = uint32_t __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  static constexpr int kTileRows = 5;
  static constexpr int kTileVectors = 2;
  static constexpr bool kUnsignedBytes = false;

  static HWY_INLINE Floats load_halves(const void* halves) {
    return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(halves)));
  }
  static HWY_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

  // Sixteen products with 4 bits fit a sum of 16 bits. Signed weights give their signs to the inputs.
  template <int kBits>
  static HWY_INLINE Ints dot(Ints sum, Bytes weights, Bytes inputs) {
    const auto w = reinterpret_cast<__m256i>(weights);
    const auto x = reinterpret_cast<__m256i>(inputs);
    const __m256i pairs = kBits == 8 ? _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(x, w))
                                     : _mm256_maddubs_epi16(w, x);
    sum = kBits == 4 ? reinterpret_cast<Ints>(_mm256_add_epi16(reinterpret_cast<__m256i>(sum), pairs))
                     : sum + widen<4>(reinterpret_cast<Ints>(pairs));
    asm("" : "+x"(sum));  // GCC would otherwise reorder the sums, and spill them.
    return sum;
  }
  template <int kBits>
  static HWY_INLINE Ints widen(Ints sum) {
    return kBits == 4 ? reinterpret_cast<Ints>(
                            _mm256_madd_epi16(reinterpret_cast<__m256i>(sum), _mm256_set1_epi16(1)))
                      : sum;
  }
};

}  // namespace
}  // namespace tolka::cpu
HWY_POP_ATTRIBUTES

void tolka::cpu::multiply_blocks_avx2(const BlockGemm& gemm) {
  BlockKernels<Avx2>::multiply(gemm);
}

#endif
