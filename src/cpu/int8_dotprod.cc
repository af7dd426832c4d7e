#if defined(__aarch64__)

#include <arm_neon.h>

#include "cpu/int8_panels.h"

// Older assemblers take the extension only on top of the architecture that introduced it.
#if defined(__ARM_FEATURE_DOTPROD)
#define TOLKA_DOTPROD
#elif defined(__clang__)
#define TOLKA_DOTPROD __attribute__((target("dotprod")))
#else
#define TOLKA_DOTPROD __attribute__((target("arch=armv8.2-a+dotprod")))
#endif

namespace tolka::cpu {
namespace {

// Adds the products of the four inputs in lane kLane of each row's `x`.
template <int kLane, int kRows>
TOLKA_DOTPROD __attribute__((always_inline)) inline void add_lane(int32x4_t (&tile)[kRows][kPanelVectors],
                                                                  const int8x16_t (&x)[kRows],
                                                                  const int8_t* weights) {
#pragma GCC unroll 4
  for (Index v = 0; v < kPanelVectors; ++v) {
    const int8x16_t w = vld1q_s8(weights + (kLane * kPanelVectors + v) * 16);
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) {
      // Before release 16, Clang declares the intrinsic only if the whole file may use it.
      asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(tile[r][v]) : "w"(w), "w"(x[r]), "i"(kLane));
    }
  }
}

// kRows rows times one panel, 16 inputs at a time. Six rows fill the registers: 24 of sums, six of
// activations and two of weights.
template <int kRows>
TOLKA_DOTPROD void multiply_tile(const int8_t* rows, Index row_bytes, Index depth, const uint8_t* panel,
                                 int32_t* sums) {
  int32x4_t tile[kRows][kPanelVectors];
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kPanelVectors; ++i)
    tile[i / kPanelVectors][i % kPanelVectors] = vdupq_n_s32(0);
  const auto* weights = reinterpret_cast<const int8_t*>(panel);
  for (const int8_t* end = rows + depth; rows < end; rows += 16, weights += 16 * kPanel) {
    int8x16_t x[kRows];
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) x[r] = vld1q_s8(rows + r * row_bytes);
    add_lane<0>(tile, x, weights);
    add_lane<1>(tile, x, weights);
    add_lane<2>(tile, x, weights);
    add_lane<3>(tile, x, weights);
  }
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kPanelVectors; ++i) {
    vst1q_s32(sums + i / kPanelVectors * kStrip + i % kPanelVectors * 4,
              tile[i / kPanelVectors][i % kPanelVectors]);
  }
}

}  // namespace

void multiply_dotprod(const Int8Gemm& product) {
  static constexpr PanelTile* kTiles[] = {multiply_tile<1>, multiply_tile<2>, multiply_tile<3>,
                                          multiply_tile<4>, multiply_tile<5>, multiply_tile<6>};
  multiply_by_panels(product, kTiles);
}

}  // namespace tolka::cpu

#endif
