// Sixteen rows times a whole strip, in AMX's tile registers. Sixteen cache lines of a panel are a tile as
// they lie. The instructions are given as bytes, since assemblers before 2021 do not know them.

#if defined(__x86_64__)

#include <immintrin.h>

#include <algorithm>
#include <array>

#include "cpu/int8.h"

namespace tolka::cpu {
namespace {

constexpr Index kTileRows = 16;
constexpr Index kTileBytes = 64;

// Registers 0 to 3 hold the panels' sums, 4 and 5 take turns at the rows, and 6 and 7 at the weights.
struct alignas(64) TileShapes {
  uint8_t palette = 1;
  std::array<uint8_t, 15> unused{};
  std::array<uint16_t, 16> bytes{64, 64, 64, 64, 64, 64, 64, 64};
  std::array<uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
};

// Setting the shapes is slow, but another library may have changed this thread's.
void shape_tiles() {
  static constexpr TileShapes kShapes;
  TileShapes present;
  asm volatile(".byte 0xc4, 0xe2, 0x79, 0x49, 0x00" ::"a"(&present) : "memory");  // sttilecfg
  if (present.palette != kShapes.palette || present.bytes != kShapes.bytes || present.rows != kShapes.rows)
    asm volatile(".byte 0xc4, 0xe2, 0x78, 0x49, 0x00" ::"a"(&kShapes) : "memory");  // ldtilecfg
}

// tileloadd
template <int kTile>
void load_tile(const void* source, Index stride) {
  asm volatile(".byte 0xc4, 0xe2, 0x7b, 0x4b, %c2, 0x10" ::"a"(source), "d"(stride), "i"(8 * kTile + 4)
               : "memory");
}

// tilestored
template <int kTile>
void store_tile(void* target, Index stride) {
  asm volatile(".byte 0xc4, 0xe2, 0x7a, 0x4b, %c2, 0x10" ::"a"(target), "d"(stride), "i"(8 * kTile + 4)
               : "memory");
}

// tdpbsud
template <int kSums, int kRows>
void add_panel(const uint8_t* weights, Index depth) {
  constexpr int kWeights = 6 + kSums % 2;
  load_tile<kWeights>(weights + kSums * depth * kPanel, kTileBytes);
  asm volatile(".byte 0xc4, 0xe2, %c0, 0x5e, %c1" ::"i"(8 * (15 - kWeights) + 2),
               "i"(0xc0 + 8 * kSums + kRows));
}

template <int kRows>
void add_slice(const Int8Gemm& gemm, const int8_t* rows, Index first) {
  const uint8_t* weights = gemm.strip + first * kPanel;
  load_tile<kRows>(rows + first, gemm.row_bytes);
  add_panel<0, kRows>(weights, gemm.depth);
  add_panel<1, kRows>(weights, gemm.depth);
  add_panel<2, kRows>(weights, gemm.depth);
  add_panel<3, kRows>(weights, gemm.depth);
}

}  // namespace

__attribute__((target("avx512f"))) void multiply_amx(const Int8Gemm& gemm) {
  // The rows of a lone sentence do not repay starting the unit.
  if (gemm.row_count < 2 * kTileRows || gemm.depth % kTileBytes != 0) return multiply_vnni(gemm);
  shape_tiles();
  const Index tiles = ceil_div(gemm.row_count, kTileRows);
  // The tiles share the fetching of the next strip.
  const uint8_t* upcoming = gemm.strip + kStrip * gemm.depth;
  const Index lines = ceil_div(kStrip, tiles);
  for (Index tile = 0; tile < tiles; ++tile) {
    // The last one overlaps the one before.
    const Index row = std::min(tile * kTileRows, gemm.row_count - kTileRows);
    const int8_t* rows = gemm.rows + row * gemm.row_bytes;
    alignas(64) int32_t starts[kTileRows][kPanel];
    for (Index i = 0; i < kTileRows; ++i) {
      const int32_t start = load_int32(rows + i * gemm.row_bytes + row_start_offset(gemm.depth));
      _mm512_store_si512(starts[i], _mm512_set1_epi32(start));
    }
    load_tile<0>(starts, kTileBytes);
    load_tile<1>(starts, kTileBytes);
    load_tile<2>(starts, kTileBytes);
    load_tile<3>(starts, kTileBytes);
    for (Index first = 0; first < gemm.depth; first += kTileBytes) {
      if (first / kTileBytes % 2 == 0) {
        add_slice<4>(gemm, rows, first);
      } else {
        add_slice<5>(gemm, rows, first);
      }
      for (Index i = 0; i < lines; ++i, upcoming += 64) __builtin_prefetch(upcoming, 0, 2);
    }
    int32_t* sums = gemm.sums + row * kStrip;
    store_tile<0>(sums, 4 * kStrip);
    store_tile<1>(sums + kPanel, 4 * kStrip);
    store_tile<2>(sums + 2 * kPanel, 4 * kStrip);
    store_tile<3>(sums + 3 * kPanel, 4 * kStrip);
  }
}

}  // namespace tolka::cpu

#endif
