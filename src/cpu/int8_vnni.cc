#if defined(__x86_64__)

#include <immintrin.h>

#include "cpu/int8.h"

#define TOLKA_VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))

namespace tolka::cpu {
namespace {

constexpr Index kPanels = kStrip / kPanel;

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
      for (Index p = 0; p < kPanels; ++p) {
        // With the intrinsic, GCC copies each sum to another register and back.
        asm("vpdpbusd %2, %1, %0" : "+v"(tile[r][p]) : "v"(weights[p]), "v"(x));
      }
    }
  }
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kPanels; ++i)
    _mm512_store_si512(sums + i * kPanel, tile[i / kPanels][i % kPanels]);
}

}  // namespace

void multiply_vnni(const Int8Product& product) {
  constexpr Index kTileRows = 6;
  static constexpr decltype(&multiply_tile<1>) kTiles[kTileRows] = {multiply_tile<1>, multiply_tile<2>,
                                                                    multiply_tile<3>, multiply_tile<4>,
                                                                    multiply_tile<5>, multiply_tile<6>};
  const Index tiles = ceil_div(product.row_count, kTileRows);
  // The tiles share the fetching of the next strip.
  const Index step = tiles < kPanels ? 64 : 4 * kStrip / tiles;
  for (Index tile = 0, row = 0; tile < tiles; ++tile) {
    const Index rows = ceil_div(product.row_count - row, tiles - tile);
    const uint8_t* upcoming = product.strip + kStrip * product.depth + tile * step * (product.depth / 4);
    kTiles[rows - 1](product.rows + row * product.row_bytes, product.row_bytes, product.depth, product.strip,
                     product.sums + row * kStrip, upcoming, step);
    row += rows;
  }
}

}  // namespace tolka::cpu

#endif
