#if defined(__x86_64__)

#include <immintrin.h>

#include <algorithm>

#include "cpu/int8.h"

#define TOLKA_AVX2 __attribute__((target("avx2,fma")))

namespace tolka::cpu {
namespace {

constexpr int kSwapNeighbors = 0xb1;
constexpr int kSwapPairs = 0x4e;

TOLKA_AVX2 float largest_lane(__m256 lanes) {
  __m128 v = _mm_max_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
  v = _mm_max_ps(v, _mm_permute_ps(v, kSwapPairs));
  return _mm_cvtss_f32(_mm_max_ps(v, _mm_permute_ps(v, kSwapNeighbors)));
}

TOLKA_AVX2 RowExtremes find_extremes(const float* values, Index depth) {
  const __m256 sign = _mm256_set1_ps(-0.0F);
  __m256 largest = _mm256_setzero_ps();
  __m256 pairs = largest;
  __m256 groups = largest;
  __m256 total = largest;
  for (const float* block = values; block < values + depth; block += kBlock) {
    const __m256 a = _mm256_loadu_ps(block);
    const __m256 b = _mm256_loadu_ps(block + 8);
    const __m256 c = _mm256_loadu_ps(block + 16);
    const __m256 d = _mm256_loadu_ps(block + 24);
    largest = _mm256_max_ps(
        largest, _mm256_max_ps(_mm256_max_ps(_mm256_andnot_ps(sign, a), _mm256_andnot_ps(sign, b)),
                               _mm256_max_ps(_mm256_andnot_ps(sign, c), _mm256_andnot_ps(sign, d))));
    pairs = _mm256_max_ps(pairs, _mm256_max_ps(_mm256_andnot_ps(sign, _mm256_hadd_ps(a, b)),
                                               _mm256_andnot_ps(sign, _mm256_hadd_ps(c, d))));
    __m256 squares = a * a + b * b + c * c + d * d;
    squares += _mm256_permute_ps(squares, kSwapNeighbors);
    squares += _mm256_permute2f128_ps(squares, squares, 1);
    groups = _mm256_max_ps(groups, squares);
    total += squares;
  }
  return {largest_lane(largest), largest_lane(pairs), largest_lane(groups), total[0] + total[2]};
}

TOLKA_AVX2 inline __m256i broadcast(const int8_t* bytes) {
  return _mm256_set1_epi32(load_int32(bytes));
}

// kRows rows times one panel. Six rows fill the registers: twelve of 16-bit sums, two of weights, one of
// activations and a spare. The 32-bit sums therefore stay in memory, and are touched once in a block.
template <int kRows>
TOLKA_AVX2 void multiply_tile(const int8_t* rows, Index row_bytes, Index depth, const uint8_t* panel,
                              int32_t* sums, const uint8_t* upcoming, Index upcoming_step) {
#pragma GCC unroll 6
  for (Index r = 0; r < kRows; ++r) std::memset(sums + r * kStrip, 0, kPanel * sizeof(int32_t));
  const auto* weights = reinterpret_cast<const __m256i*>(panel);
  const int8_t* starts = rows + block_start_offset(depth, 0);
  for (const int8_t* end = rows + depth; rows < end; rows += kBlock, starts += 4, upcoming += upcoming_step) {
    __m256i narrow[kRows][2];
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) narrow[r][0] = narrow[r][1] = broadcast(starts + r * row_bytes);
    __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 8
    for (Index i = 0; i < kBlock; i += 4, weights += 2) {
      const __m256i low = _mm256_load_si256(weights);
      const __m256i high = _mm256_load_si256(weights + 1);
#pragma GCC unroll 6
      for (Index r = 0; r < kRows; ++r) {
        __m256i x = broadcast(rows + r * row_bytes + i);
        __m256i spare;
        // With intrinsics, compilers reorder the additions and spill the sums.
        asm("vpmaddubsw %3, %4, %2\n\tvpmaddubsw %3, %5, %3\n\tvpaddw %2, %0, %0\n\tvpaddw %3, %1, %1"
            : "+x"(narrow[r][0]), "+x"(narrow[r][1]), "=&x"(spare), "+&x"(x)
            : "x"(low), "x"(high));
      }
    }
    constexpr Index kSums = Index{2} * kRows;
#pragma GCC unroll 12
    for (Index i = 0; i < kSums; ++i) {
      __m256i* wide = reinterpret_cast<__m256i*>(sums + i / 2 * kStrip) + i % 2;
      *wide = _mm256_add_epi32(*wide, _mm256_madd_epi16(narrow[i / 2][i % 2], _mm256_set1_epi16(1)));
    }
  }
}

}  // namespace

TOLKA_AVX2 float quantize_avx2(const float* values, Index depth, QuantizationLimits limits, int8_t* row) {
  const float scale = quantization_scale(find_extremes(values, depth), limits);
  if (!(scale > 0)) {
    std::memset(row, 0, quantized_row_bytes(depth));
    return scale;
  }
  const __m256 inverse = _mm256_set1_ps(1 / scale);
  __m128i total = _mm_setzero_si128();
  for (Index block = 0; block < depth / kBlock; ++block) {
    __m256i words[4];
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      words[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(values + block * kBlock + 8 * i) * inverse);
    }
    // Packing works within halves of a register, which shuffles whole groups of four values.
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]), _mm256_packs_epi32(words[2], words[3]));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(row + block * kBlock),
                        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    __m128i lanes = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, kSwapPairs));
    lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, kSwapNeighbors));
    const int32_t starts = _mm_cvtsi128_si32(_mm_mullo_epi16(lanes, _mm_set1_epi16(-128)));
    std::memcpy(row + block_start_offset(depth, block), &starts, sizeof starts);
    total = _mm_add_epi32(total, _mm_madd_epi16(lanes, _mm_set1_epi16(-128)));
  }
  const int32_t row_start = _mm_cvtsi128_si32(total);
  std::memcpy(row + row_start_offset(depth), &row_start, sizeof row_start);
  return scale;
}

void multiply_avx2(const Int8Gemm& product) {
  constexpr Index kTileRows = 6;
  static constexpr decltype(&multiply_tile<1>) kTiles[kTileRows] = {multiply_tile<1>, multiply_tile<2>,
                                                                    multiply_tile<3>, multiply_tile<4>,
                                                                    multiply_tile<5>, multiply_tile<6>};
  const Index panel_bytes = kPanel * product.depth;
  const Index tiles = ceil_div(product.row_count, kTileRows);
  // While a panel stays in L1 for all the tiles, they share the fetching of the next one.
  const Index step = std::min<Index>(64, kPanel * kBlock / tiles);
  for (Index panel = 0; panel < kStrip / kPanel; ++panel) {
    const uint8_t* weights = product.strip + panel * panel_bytes;
    for (Index tile = 0, row = 0; tile < tiles; ++tile) {
      const Index rows = ceil_div(product.row_count - row, tiles - tile);
      const uint8_t* upcoming = weights + panel_bytes + tile * step * (product.depth / kBlock);
      kTiles[rows - 1](product.rows + row * product.row_bytes, product.row_bytes, product.depth, weights,
                       product.sums + row * kStrip + panel * kPanel, upcoming, step);
      row += rows;
    }
  }
}

}  // namespace tolka::cpu

#endif
