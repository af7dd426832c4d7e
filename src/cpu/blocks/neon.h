// What the kernels for NEON and for its dot products share.
#pragma once

#include <arm_neon.h>
#include <hwy/base.h>

#include <cstdlib>
#include <cstring>

#include "cpu/blocks/gemm.h"

namespace tolka::cpu {

struct NeonVectors {
  using Bytes = uint32_t __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  static constexpr int kTileRows = 3;
  static constexpr int kTileVectors = 4;
  static constexpr bool kUnsignedBytes = false;

  static Floats load_halves(const void* halves) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(static_cast<const uint8_t*>(halves))));
  }
  static Floats mul_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  template <int kBits>
  static Ints widen(Ints sum) {
    return sum;
  }
};

}  // namespace tolka::cpu
