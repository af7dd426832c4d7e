#include <hwy/base.h>

#include <cstdlib>
#include <cstring>

#include "cpu/blocks/gemm-inl.h"
#include "cpu/blocks/gemm.h"

namespace tolka::cpu {
namespace {

struct Portable {
  using Bytes = uint32_t __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  using Shorts = int16_t __attribute__((vector_size(16)));
  static constexpr int kTileRows = 4;
  static constexpr int kTileVectors = 1;
  static constexpr bool kUnsignedBytes = false;

  static Floats load_halves(const void* halves) {
    float values[4];
    to_float(halves, DType::kFloat16, 4, values);
    return Floats{values[0], values[1], values[2], values[3]};
  }
  static Floats mul_add(Floats a, Floats b, Floats c) { return a * b + c; }

  static HWY_INLINE Shorts odd_bytes(Bytes bytes) { return reinterpret_cast<Shorts>(bytes) >> 8; }

  // Sixteen products with 4 bits fit a sum of 16 bits.
  template <int kBits>
  static HWY_INLINE Ints dot(Ints sum, Bytes weights, Bytes inputs) {
    const Shorts pairs =
        odd_bytes(weights) * odd_bytes(inputs) + odd_bytes(weights << 8) * odd_bytes(inputs << 8);
    return kBits == 4 ? reinterpret_cast<Ints>(reinterpret_cast<Shorts>(sum) + pairs)
                      : sum + widen<4>(reinterpret_cast<Ints>(pairs));
  }
  template <int kBits>
  static HWY_INLINE Ints widen(Ints sum) {
    return kBits == 4 ? (sum >> 16) + (reinterpret_cast<Ints>(reinterpret_cast<Bytes>(sum) << 16) >> 16)
                      : sum;
  }
};

}  // namespace

void multiply_blocks_portable(const BlockGemm& gemm) {
  BlockKernels<Portable>::multiply(gemm);
}

}  // namespace tolka::cpu
