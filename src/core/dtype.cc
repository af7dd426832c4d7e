#include "core/dtype.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/error.h"

namespace tolka {
namespace {

uint32_t bits_of(float value) {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

float float_of(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

float widen_float16(uint16_t half) {
  const uint32_t magnitude = half & 0x7fffU;
  const uint32_t sign = (half & 0x8000U) << 16;
  if (magnitude < 0x400U) return float_of(sign | bits_of(static_cast<float>(magnitude) * 0x1p-24F));
  const uint32_t exponent_shift = magnitude >= 0x7c00U ? 224 : 112;
  return float_of(sign | ((magnitude << 13) + (exponent_shift << 23)));
}

uint16_t narrow_float16(float value) {
  const uint32_t sign = (bits_of(value) >> 16) & 0x8000U;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00U;
  if (magnitude >= 65520.0F) return sign | 0x7c00U;
  // The spacing of floats near 0.5 is that of subnormal halves, so the addition does the rounding.
  if (magnitude < 0x1p-14F) return sign | (bits_of(magnitude + 0.5F) - bits_of(0.5F));
  const uint32_t bits = bits_of(magnitude) - (112U << 23);
  return sign | ((bits + 0xfffU + ((bits >> 13) & 1U)) >> 13);
}

float widen_bfloat16(uint16_t half) {
  return float_of(static_cast<uint32_t>(half) << 16);
}

uint16_t narrow_bfloat16(float value) {
  if (std::isnan(value)) return 0x7fc0U;
  const uint32_t bits = bits_of(value);
  return (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
}

// These bits in a float16 are worth 256 times less.
float widen_float8(uint8_t byte) {
  if ((byte & 0x7fU) == 0x7fU) return NAN;
  return 256 * widen_float16((byte & 0x80U) << 8 | (byte & 0x7fU) << 7);
}

uint8_t narrow_float8(float value) {
  const uint32_t sign = (bits_of(value) >> 24) & 0x80U;
  if (std::isnan(value)) return 0x7fU;
  const float magnitude = std::min(std::fabs(value), 448.0F);
  if (magnitude < 0x1p-6F) return sign | (bits_of(magnitude + 0x1p14F) - bits_of(0x1p14F));
  const uint32_t bits = bits_of(magnitude) - (120U << 23);
  return sign | ((bits + 0x7ffffU + ((bits >> 20) & 1U)) >> 20);
}

template <float (*kWiden)(uint16_t)>
void widen_all(const void* source, Index count, float* target) {
  for (Index i = 0; i < count; ++i) {
    uint16_t half = 0;
    std::memcpy(&half, static_cast<const char*>(source) + 2 * i, 2);
    target[i] = kWiden(half);
  }
}

template <uint16_t (*kNarrow)(float)>
void narrow_all(const float* source, Index count, void* target) {
  for (Index i = 0; i < count; ++i) {
    const uint16_t half = kNarrow(source[i]);
    std::memcpy(static_cast<char*>(target) + 2 * i, &half, 2);
  }
}

}  // namespace

const char* name_of(DType type) {
  switch (type) {
    case DType::kFloat32: return "float32";
    case DType::kFloat16: return "float16";
    case DType::kBFloat16: return "bfloat16";
    case DType::kInt32: return "int32";
    case DType::kInt8: return "int8";
    case DType::kFloat8: return "fp8";
    case DType::kBlocks: return "quantised blocks";
  }
  return "unknown";
}

void to_float(const void* source, DType type, Index count, float* target) {
  if (count == 0) return;
  switch (type) {
    case DType::kFloat32: std::memcpy(target, source, count * sizeof(float)); break;
    case DType::kFloat16: widen_all<widen_float16>(source, count, target); break;
    case DType::kBFloat16: widen_all<widen_bfloat16>(source, count, target); break;
    case DType::kFloat8: {
      const auto* bytes = static_cast<const uint8_t*>(source);
      std::transform(bytes, bytes + count, target, widen_float8);
      break;
    }
    default: fail("expected floating-point values, but found {}", name_of(type));
  }
}

void from_float(const float* source, Index count, DType type, void* target) {
  if (count == 0) return;
  switch (type) {
    case DType::kFloat32: std::memcpy(target, source, count * sizeof(float)); break;
    case DType::kFloat16: narrow_all<narrow_float16>(source, count, target); break;
    case DType::kBFloat16: narrow_all<narrow_bfloat16>(source, count, target); break;
    case DType::kFloat8:
      std::transform(source, source + count, static_cast<uint8_t*>(target), narrow_float8);
      break;
    default: fail("expected a floating-point type, but found {}", name_of(type));
  }
}

}  // namespace tolka
