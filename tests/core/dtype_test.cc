#include "core/dtype.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tolka {
namespace {

float widened(uint16_t bits, DType type) {
  float value = 0;
  to_float(&bits, type, 1, &value);
  return value;
}

uint16_t narrowed(float value, DType type) {
  uint16_t bits = 0;
  from_float(&value, 1, type, &bits);
  return bits;
}

TEST(DType, KnownBitsHaveTheirValues) {
  EXPECT_EQ(widened(0x3c00, DType::kFloat16), 1);
  EXPECT_EQ(widened(0xfbff, DType::kFloat16), -65504);
  EXPECT_EQ(widened(0x0001, DType::kFloat16), std::ldexp(1.0F, -24));
  EXPECT_EQ(widened(0x7c00, DType::kFloat16), INFINITY);
  EXPECT_EQ(widened(0xc049, DType::kBFloat16), -3.140625F);
  EXPECT_EQ(narrowed(1e9F, DType::kFloat16), 0x7c00);
}

TEST(DType, EveryValueReturnsAndEveryTieGoesToEven) {
  for (const DType type : {DType::kFloat16, DType::kBFloat16}) {
    EXPECT_TRUE(std::isnan(widened(narrowed(NAN, type), type)));
    for (int bits = 0; bits < 0xffff; ++bits) {
      const float value = widened(bits, type);
      const float next = widened(bits + 1, type);
      if (std::isnan(value)) continue;
      ASSERT_EQ(narrowed(value, type), bits);
      if (!std::isfinite(next)) continue;
      const float tie = value + (next - value) / 2;
      ASSERT_EQ(narrowed(tie, type), bits + bits % 2);
      ASSERT_EQ(narrowed(std::nextafter(tie, next), type), bits + 1);
    }
  }
}

TEST(DType, Float8HasItsKnownValuesAndRoundsTiesToEven) {
  const auto wide = [](int bits) { return widened(bits, DType::kFloat8); };
  const auto narrow = [](float value) { return narrowed(value, DType::kFloat8); };
  EXPECT_EQ(wide(0x38), 1);
  EXPECT_EQ(wide(0xfe), -448);
  EXPECT_EQ(wide(0x01), std::ldexp(1.0F, -9));
  EXPECT_EQ(narrow(INFINITY), 0x7e);
  EXPECT_TRUE(std::isnan(wide(narrow(NAN))));
  for (int bits = 0; bits < 0xfe; ++bits) {
    if (bits == 0x7e || bits == 0x7f) continue;
    const float tie = (wide(bits) + wide(bits + 1)) / 2;
    ASSERT_EQ(narrow(wide(bits)), bits);
    ASSERT_EQ(narrow(tie), bits + bits % 2);
    ASSERT_EQ(narrow(std::nextafter(tie, wide(bits + 1))), bits + 1);
  }
}

}  // namespace
}  // namespace tolka
