#pragma once

#include <cstddef>
#include <cstdint>

namespace tolka {

using Index = std::int64_t;

constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

// kFloat8 is E4M3, which has no infinity: what is too large becomes 448. kBlocks is the bytes of a
// BlockFormat.
enum class DType { kFloat32, kFloat16, kBFloat16, kInt32, kInt8, kFloat8, kBlocks };

constexpr Index size_of(DType type) {
  if (type == DType::kInt8 || type == DType::kFloat8 || type == DType::kBlocks) return 1;
  return type == DType::kFloat16 || type == DType::kBFloat16 ? 2 : 4;
}

const char* name_of(DType type);

// Conversions between float and the floating-point types, rounding to nearest even. The untyped side needs
// no alignment.
void to_float(const void* source, DType type, Index count, float* target);
void from_float(const float* source, Index count, DType type, void* target);

}  // namespace tolka
