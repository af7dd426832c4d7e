#if defined(__x86_64__)

#include <tmmintrin.h>

#include "cpu/int8_panels.h"

namespace tolka::cpu {
namespace {

constexpr int kSwapNeighbors = 0xb1;
constexpr int kSwapPairs = 0x4e;

float largest_lane(__m128 v) {
  v = _mm_max_ps(v, _mm_shuffle_ps(v, v, kSwapPairs));
  return _mm_cvtss_f32(_mm_max_ps(v, _mm_shuffle_ps(v, v, kSwapNeighbors)));
}

__m128 add_neighbors(__m128 v) {
  return v + _mm_shuffle_ps(v, v, kSwapNeighbors);
}

RowExtremes find_extremes(const float* values, Index depth) {
  const __m128 sign = _mm_set1_ps(-0.0F);
  __m128 largest = _mm_setzero_ps();
  __m128 pairs = largest;
  __m128 groups = largest;
  __m128 total = largest;
  for (const float* block = values; block < values + depth; block += kBlock) {
    __m128 squares[2] = {_mm_setzero_ps(), _mm_setzero_ps()};
#pragma GCC unroll 8
    for (Index i = 0; i < kBlock / 4; ++i) {
      const __m128 v = _mm_loadu_ps(block + 4 * i);
      largest = _mm_max_ps(largest, _mm_andnot_ps(sign, v));
      pairs = _mm_max_ps(pairs, _mm_andnot_ps(sign, add_neighbors(v)));
      squares[i % 2] += v * v;
    }
    const __m128 group = add_neighbors(squares[0]) + add_neighbors(squares[1]);
    groups = _mm_max_ps(groups, group);
    total += group;
  }
  return {largest_lane(largest), largest_lane(pairs), largest_lane(groups), total[0] + total[2]};
}

__m128i broadcast(const int8_t* bytes) {
  return _mm_set1_epi32(load_int32(bytes));
}

// SSE2 multiplies no bytes, so both factors are split into their even and their odd bytes, as 16-bit words.
// Two rows take eight registers of sums and four of activations.
template <int kRows>
void multiply_words(const int8_t* rows, Index row_bytes, Index depth, const uint8_t* panel, int32_t* sums) {
  __m128i tile[kRows][kPanelVectors];
#pragma GCC unroll 8
  for (Index i = 0; i < kRows * kPanelVectors; ++i) {
    tile[i / kPanelVectors][i % kPanelVectors] =
        broadcast(rows + i / kPanelVectors * row_bytes + row_start_offset(depth));
  }
  const auto* weights = reinterpret_cast<const __m128i*>(panel);
  for (const int8_t* end = rows + depth; rows < end; rows += 4, weights += kPanelVectors) {
    __m128i even[kRows];
    __m128i odd[kRows];
#pragma GCC unroll 2
    for (Index r = 0; r < kRows; ++r) {
      const __m128i x = broadcast(rows + r * row_bytes);
      even[r] = _mm_srai_epi16(_mm_slli_epi16(x, 8), 8);
      odd[r] = _mm_srai_epi16(x, 8);
    }
#pragma GCC unroll 4
    for (Index v = 0; v < kPanelVectors; ++v) {
      const __m128i even_weights = _mm_and_si128(weights[v], _mm_set1_epi16(0xff));
      const __m128i odd_weights = _mm_srli_epi16(weights[v], 8);
#pragma GCC unroll 2
      for (Index r = 0; r < kRows; ++r) {
        tile[r][v] = _mm_add_epi32(tile[r][v], _mm_madd_epi16(even_weights, even[r]));
        tile[r][v] = _mm_add_epi32(tile[r][v], _mm_madd_epi16(odd_weights, odd[r]));
        asm("" : "+x"(tile[r][v]));  // Keeps the compiler from putting all products before all additions.
      }
    }
  }
#pragma GCC unroll 8
  for (Index i = 0; i < kRows * kPanelVectors; ++i) {
    reinterpret_cast<__m128i*>(sums + i / kPanelVectors * kStrip)[i % kPanelVectors] =
        tile[i / kPanelVectors][i % kPanelVectors];
  }
}

// The method of int8.h. Three rows fill the registers: twelve of 16-bit sums, one of activations and a spare.
template <int kRows>
__attribute__((target("ssse3"))) void multiply_bytes(const int8_t* rows, Index row_bytes, Index depth,
                                                     const uint8_t* panel, int32_t* sums) {
#pragma GCC unroll 3
  for (Index r = 0; r < kRows; ++r) std::memset(sums + r * kStrip, 0, kPanel * sizeof(int32_t));
  const auto* weights = reinterpret_cast<const __m128i*>(panel);
  const int8_t* starts = rows + block_start_offset(depth, 0);
  for (const int8_t* end = rows + depth; rows < end; rows += kBlock, starts += 4) {
    __m128i narrow[kRows * kPanelVectors];
#pragma GCC unroll 12
    for (Index i = 0; i < kRows * kPanelVectors; ++i)
      narrow[i] = broadcast(starts + i / kPanelVectors * row_bytes);
#pragma GCC unroll 8
    for (Index i = 0; i < kBlock; i += 4, weights += kPanelVectors) {
#pragma GCC unroll 3
      for (Index r = 0; r < kRows; ++r) {
        const __m128i x = broadcast(rows + r * row_bytes + i);
#pragma GCC unroll 4
        for (Index v = 0; v < kPanelVectors; ++v) {
          __m128i spare;
          // With intrinsics, compilers reorder the additions and spill the sums.
          asm("movdqa %2, %1\n\tpmaddubsw %3, %1\n\tpaddw %1, %0"
              : "+x"(narrow[r * kPanelVectors + v]), "=&x"(spare)
              : "m"(weights[v]), "x"(x));
        }
      }
    }
#pragma GCC unroll 12
    for (Index i = 0; i < kRows * kPanelVectors; ++i) {
      __m128i* wide = reinterpret_cast<__m128i*>(sums + i / kPanelVectors * kStrip) + i % kPanelVectors;
      *wide = _mm_add_epi32(*wide, _mm_madd_epi16(narrow[i], _mm_set1_epi16(1)));
    }
  }
}

}  // namespace

float quantize_sse2(const float* values, Index depth, QuantizationLimits limits, int8_t* row) {
  const float scale = quantization_scale(find_extremes(values, depth), limits);
  if (!(scale > 0)) {
    std::memset(row, 0, quantized_row_bytes(depth));
    return scale;
  }
  const __m128 inverse = _mm_set1_ps(1 / scale);
  const auto eight_words = [&](const float* first) {
    return _mm_packs_epi32(_mm_cvtps_epi32(_mm_loadu_ps(first) * inverse),
                           _mm_cvtps_epi32(_mm_loadu_ps(first + 4) * inverse));
  };
  __m128i total = _mm_setzero_si128();
  for (Index block = 0; block < depth / kBlock; ++block) {
    __m128i sum = _mm_setzero_si128();
#pragma GCC unroll 2
    for (Index i = 0; i < kBlock; i += 16) {
      const __m128i low = eight_words(values + block * kBlock + i);
      const __m128i high = eight_words(values + block * kBlock + i + 8);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(row + block * kBlock + i), _mm_packs_epi16(low, high));
      sum = _mm_add_epi16(sum, _mm_add_epi16(low, high));
    }
    __m128i lanes = _mm_madd_epi16(sum, _mm_set1_epi16(-kWeightOffset));
    lanes = _mm_add_epi32(lanes, _mm_shuffle_epi32(lanes, kSwapPairs));
    constexpr int kLowHalves = 0x08;  // Of the first two lanes.
    const int32_t starts = _mm_cvtsi128_si32(_mm_shufflelo_epi16(lanes, kLowHalves));
    std::memcpy(row + block_start_offset(depth, block), &starts, sizeof starts);
    total = _mm_add_epi32(total, lanes);
  }
  const int32_t row_start = _mm_cvtsi128_si32(_mm_add_epi32(total, _mm_shuffle_epi32(total, kSwapNeighbors)));
  std::memcpy(row + row_start_offset(depth), &row_start, sizeof row_start);
  return scale;
}

void multiply_sse2(const Int8Gemm& product) {
  static constexpr PanelTile* kTiles[] = {multiply_words<1>, multiply_words<2>};
  multiply_by_panels(product, kTiles);
}

void multiply_ssse3(const Int8Gemm& product) {
  static constexpr PanelTile* kTiles[] = {multiply_bytes<1>, multiply_bytes<2>, multiply_bytes<3>};
  multiply_by_panels(product, kTiles);
}

}  // namespace tolka::cpu

#endif
