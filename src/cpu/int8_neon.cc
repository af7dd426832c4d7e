#if defined(__aarch64__)

#include <arm_neon.h>

#include "cpu/int8_panels.h"

namespace tolka::cpu {
namespace {

RowExtremes find_extremes(const float* values, Index depth) {
  float32x4_t largest = vdupq_n_f32(0);
  float32x4_t pairs = largest;
  float32x2_t groups = vdup_n_f32(0);
  float32x2_t total = groups;
  for (const float* block = values; block < values + depth; block += kBlock) {
    float32x4_t low_squares = vdupq_n_f32(0);
    float32x4_t high_squares = low_squares;
#pragma GCC unroll 4
    for (Index i = 0; i < kBlock; i += 8) {
      const float32x4_t low = vld1q_f32(block + i);
      const float32x4_t high = vld1q_f32(block + i + 4);
      largest = vmaxq_f32(largest, vmaxq_f32(vabsq_f32(low), vabsq_f32(high)));
      pairs = vmaxq_f32(pairs, vabsq_f32(vpaddq_f32(low, high)));
      low_squares += low * low;
      high_squares += high * high;
    }
    const float32x4_t halves = vpaddq_f32(low_squares, high_squares);
    const float32x2_t group = vget_low_f32(halves) + vget_high_f32(halves);
    groups = vmax_f32(groups, group);
    total += group;
  }
  return {vmaxvq_f32(largest), vmaxvq_f32(pairs), vmaxv_f32(groups), vaddv_f32(total)};
}

// Each 16-bit lane sums a block's products for one output and one index modulo 4. That is half of a group of
// int8.h, so neither it nor its sum with its neighbour can overflow. Two rows take 16 registers of such sums,
// eight of 32-bit sums, two of activations and up to four of weights.
template <int kRows>
void multiply_tile(const int8_t* rows, Index row_bytes, Index depth, const uint8_t* panel, int32_t* sums) {
  constexpr Index kVectors = kRows * kPanelVectors;
  int32x4_t wide[kVectors];
#pragma GCC unroll 8
  for (int32x4_t& sum : wide) sum = vdupq_n_s32(0);
  const auto* weights = reinterpret_cast<const int8_t*>(panel);
  for (const int8_t* end = rows + depth; rows < end; rows += kBlock) {
    int16x8_t low[kVectors];
    int16x8_t high[kVectors];
#pragma GCC unroll 8
    for (Index i = 0; i < kBlock; i += 4, weights += 4 * kPanel) {
      int8x16_t x[kRows];
#pragma GCC unroll 2
      for (Index r = 0; r < kRows; ++r)
        x[r] = vreinterpretq_s8_s32(vdupq_n_s32(load_int32(rows + r * row_bytes + i)));
#pragma GCC unroll 8
      for (Index j = 0; j < kVectors; ++j) {
        const int8x16_t w = vld1q_s8(weights + j / kRows * 16);
        // With intrinsics, GCC copies the low halves to registers of their own, and Clang reorders the sums.
        if (i == 0) {
          asm("smull %0.8h, %2.8b, %3.8b\n\tsmull2 %1.8h, %2.16b, %3.16b"
              : "=&w"(low[j]), "=w"(high[j])
              : "w"(w), "w"(x[j % kRows]));
        } else {
          asm("smlal %0.8h, %2.8b, %3.8b\n\tsmlal2 %1.8h, %2.16b, %3.16b"
              : "+&w"(low[j]), "+w"(high[j])
              : "w"(w), "w"(x[j % kRows]));
        }
      }
    }
#pragma GCC unroll 8
    for (Index j = 0; j < kVectors; ++j) wide[j] = vpadalq_s16(wide[j], vpaddq_s16(low[j], high[j]));
  }
#pragma GCC unroll 8
  for (Index j = 0; j < kVectors; ++j) vst1q_s32(sums + j % kRows * kStrip + j / kRows * 4, wide[j]);
}

}  // namespace

float quantize_neon(const float* values, Index depth, QuantizationLimits limits, int8_t* row) {
  static_assert(kWeightOffset == 0, "the starting values are all 0");
  const float scale = quantization_scale(find_extremes(values, depth), limits);
  const Index count = scale > 0 ? depth : 0;
  const float inverse = 1 / scale;
  const auto eight_words = [&](const float* first) {
    return vmovn_high_s32(vmovn_s32(vcvtnq_s32_f32(vld1q_f32(first) * inverse)),
                          vcvtnq_s32_f32(vld1q_f32(first + 4) * inverse));
  };
  for (Index i = 0; i < count; i += 16)
    vst1q_s8(row + i, vmovn_high_s16(vmovn_s16(eight_words(values + i)), eight_words(values + i + 8)));
  std::memset(row + count, 0, quantized_row_bytes(depth) - count);
  return scale;
}

void multiply_neon(const Int8Gemm& product) {
  static constexpr PanelTile* kTiles[] = {multiply_tile<1>, multiply_tile<2>};
  multiply_by_panels(product, kTiles);
}

}  // namespace tolka::cpu

#endif
