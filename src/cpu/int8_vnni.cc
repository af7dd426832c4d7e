#if defined(__x86_64__)

#include <immintrin.h>

#include "cpu/int8.h"

#define TOLKA_VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))

namespace tolka::cpu {
namespace {

constexpr Index kPanels = kStrip / kPanel;

// With the intrinsic, GCC copies each sum to another register and back.
TOLKA_VNNI inline void add_products(__m512i& sums, __m512i weights, __m512i inputs) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));
}

// kRows rows times a whole strip. Six rows take 24 registers of sums, four of weights and one of activations.
template <int kRows>
TOLKA_VNNI void multiply_tile(const int8_t* rows, Index row_bytes, Index depth, const uint8_t* strip,
                              int32_t* sums, const uint8_t* upcoming, Index upcoming_step) {
  __m512i tile[kRows][kPanels];
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kPanels; ++i) {
    tile[i / kPanels][i % kPanels] =
        _mm512_set1_epi32(load_int32(rows + i / kPanels * row_bytes + row_start_offset(depth)));
  }
  for (Index i = 0; i < depth; i += 4, upcoming += upcoming_step) {
    __m512i weights[kPanels];
#pragma GCC unroll 4
    for (Index p = 0; p < kPanels; ++p) weights[p] = _mm512_load_si512(strip + (p * depth + i) * kPanel);
    __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) {
      const __m512i x = _mm512_set1_epi32(load_int32(rows + r * row_bytes + i));
#pragma GCC unroll 4
      for (Index p = 0; p < kPanels; ++p) add_products(tile[r][p], weights[p], x);
    }
  }
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kPanels; ++i)
    _mm512_store_si512(sums + i * kPanel, tile[i / kPanels][i % kPanels]);
}

// Lane i of the result is the sum of the lanes of sums[i]. Each round adds neighbours, and halves the count.
TOLKA_VNNI inline __m512i sum_lanes(__m512i (&sums)[kPanel]) {
  const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
  const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
#pragma GCC unroll 4
  for (Index count = kPanel / 2; count > 0; count /= 2) {
#pragma GCC unroll 8
    for (Index i = 0; i < count; ++i) {
      sums[i] = _mm512_add_epi32(_mm512_permutex2var_epi32(sums[2 * i], even, sums[2 * i + 1]),
                                 _mm512_permutex2var_epi32(sums[2 * i], odd, sums[2 * i + 1]));
    }
  }
  return sums[0];
}

}  // namespace

TOLKA_VNNI void multiply_chosen_vnni(const Int8Gemm& gemm, const int* chosen) {
  const Index depth = gemm.depth;
  for (Index first = 0; first < kStrip; first += kPanel) {
    const uint8_t* weights[kPanel];
    for (Index p = 0; p < kPanel; ++p) weights[p] = gemm.strip + chosen[first + p] * depth;
    for (Index r = 0; r < gemm.row_count; ++r) {
      const int8_t* row = gemm.rows + r * gemm.row_bytes;
      __m512i sums[kPanel];
#pragma GCC unroll 16
      for (__m512i& sum : sums) sum = _mm512_setzero_si512();
      for (Index i = 0; i < depth; i += 2 * kBlock) {
        const __mmask16 inside = depth - i == kBlock ? 0xff : 0xffff;
        const __m512i x = _mm512_maskz_loadu_epi32(inside, row + i);
#pragma GCC unroll 16
        for (Index p = 0; p < kPanel; ++p)
          add_products(sums[p], _mm512_maskz_loadu_epi32(inside, weights[p] + i), x);
      }
      const __m512i start = _mm512_set1_epi32(load_int32(row + row_start_offset(depth)));
      _mm512_store_si512(gemm.sums + r * kStrip + first, _mm512_add_epi32(start, sum_lanes(sums)));
    }
  }
}

void multiply_vnni(const Int8Gemm& gemm) {
  constexpr Index kTileRows = 6;
  static constexpr decltype(&multiply_tile<1>) kTiles[kTileRows] = {multiply_tile<1>, multiply_tile<2>,
                                                                    multiply_tile<3>, multiply_tile<4>,
                                                                    multiply_tile<5>, multiply_tile<6>};
  const Index tiles = ceil_div(gemm.row_count, kTileRows);
  // The tiles share the fetching of the next strip.
  const Index step = tiles < kPanels ? 64 : 4 * kStrip / tiles;
  for (Index tile = 0, row = 0; tile < tiles; ++tile) {
    const Index rows = ceil_div(gemm.row_count - row, tiles - tile);
    const uint8_t* upcoming = gemm.strip + kStrip * gemm.depth + tile * step * (gemm.depth / 4);
    kTiles[rows - 1](gemm.rows + row * gemm.row_bytes, gemm.row_bytes, gemm.depth, gemm.strip,
                     gemm.sums + row * kStrip, upcoming, step);
    row += rows;
  }
}

}  // namespace tolka::cpu

#endif
