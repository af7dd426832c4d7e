#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/int8.h"

namespace tolka::cpu {
namespace {

// Sums in the order of the AVX2 version, so that a cache of packed weights does not depend on who wrote it.
RowExtremes find_extremes(const float* values, Index depth) {
  RowExtremes extremes;
  for (Index block = 0; block < depth; block += kBlock) {
    std::array<float, 8> squares{};
    for (Index i = 0; i < kBlock; ++i) {
      const float value = values[block + i];
      squares[i % 8] += value * value;
      extremes.value = std::max(extremes.value, std::fabs(value));
      extremes.pair_sum = std::max(extremes.pair_sum, std::fabs(value + values[block + (i ^ 1)]));
    }
    for (const int lane : {0, 2}) {
      const float group = (squares[lane] + squares[lane + 1]) + (squares[lane + 4] + squares[lane + 5]);
      extremes.group_squares = std::max(extremes.group_squares, group);
      extremes.total_squares += group;
    }
  }
  return extremes;
}

}  // namespace

float quantization_scale(const RowExtremes& extremes, QuantizationLimits limits) {
  if (!std::isfinite(extremes.total_squares)) return NAN;
  if (extremes.value < 1e-15F) return 0;  // Smaller values' squares underflow, which would void the bound.
  return std::max({extremes.value / 127, extremes.pair_sum / limits.pair_sum,
                   std::sqrt(extremes.group_squares) / limits.group_norm});
}

float quantize_portable(const float* values, Index depth, QuantizationLimits limits, int8_t* row) {
  const float scale = quantization_scale(find_extremes(values, depth), limits);
  std::memset(row, 0, quantized_row_bytes(depth));
  if (!(scale > 0)) return scale;
  const float inverse = 1 / scale;
  int32_t row_start = 0;
  for (Index block = 0; block < depth / kBlock; ++block) {
    std::array<uint16_t, 2> starts{};
    for (Index i = block * kBlock; i < (block + 1) * kBlock; ++i) {
      row[i] = static_cast<int8_t>(std::lrint(values[i] * inverse));
      starts[i % 4 / 2] -= kWeightOffset * row[i];
      row_start -= kWeightOffset * row[i];
    }
    std::memcpy(row + block_start_offset(depth, block), starts.data(), sizeof starts);
  }
  std::memcpy(row + row_start_offset(depth), &row_start, sizeof row_start);
  return scale;
}

void multiply_portable(const Int8Gemm& gemm) {
  for (Index panel = 0; panel < kStrip; panel += kPanel) {
    for (Index index = 0; index < gemm.row_count; ++index) {
      const int8_t* row = gemm.rows + index * gemm.row_bytes;
      const uint8_t* weights = gemm.strip + panel * gemm.depth;
      std::array<int32_t, kPanel> sums{};
      for (Index i = 0; i < gemm.depth; i += 4) {
        for (int32_t& sum : sums) {
          for (Index j = 0; j < 4; ++j) sum += row[i + j] * unpack_weight(*weights++);
        }
      }
      std::copy(sums.begin(), sums.end(), gemm.sums + index * kStrip + panel);
    }
  }
}

}  // namespace tolka::cpu
