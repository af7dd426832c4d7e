#include "core/block_rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace tolka {
namespace {

constexpr int kBlock = 32;

// Stores a scale as float16, and returns the inverse of what was stored.
float store_scale(float scale, char* block) {
  constexpr float kLargestHalf = 65504;
  scale = std::clamp(scale, -kLargestHalf, kLargestHalf);
  from_float(&scale, 1, DType::kFloat16, block);
  to_float(block, DType::kFloat16, 1, &scale);
  return scale == 0 ? 0 : 1 / scale;
}

// The sum rounds to an integer, and unlike lrint() it can be vectorised.
float rounded(float value, float least, float most) {
  constexpr float kShift = 0x1.8p23F;
  return std::min(std::max(value, least), most) + kShift - kShift;
}

float extreme_of(const float* values, Index count = kBlock) {
  return *std::max_element(values, values + count,
                           [](float a, float b) { return std::fabs(a) < std::fabs(b); });
}

void encode_q8_0(const float* values, char* block) {
  const float inverse = store_scale(std::fabs(extreme_of(values)) / 127, block);
  for (int i = 0; i < kBlock; ++i)
    block[2 + i] = static_cast<char>(static_cast<int8_t>(rounded(values[i] * inverse, -127, 127)));
}

// llama.cpp maps the extreme value to -8. Here several places near that are tried, each with its
// least-squares scale. Large weights count for more in that, since a model suffers most where they are
// clipped.
void encode_q4_0(const float* values, char* block) {
  const float extreme = extreme_of(values);
  float importance[kBlock];
  const float floor = 2 * std::inner_product(values, values + kBlock, values, 0.0F) / kBlock;
  for (int i = 0; i < kBlock; ++i) importance[i] = std::sqrt(values[i] * values[i] + floor);
  float scale = 0;
  float most_explained = 0;
  for (int step = -6; step <= 6 && std::isnormal(extreme); ++step) {
    const float inverse = -(8 + 0.2F * static_cast<float>(step)) / extreme;
    float products = 0;
    float squares = 0;
    for (int i = 0; i < kBlock; ++i) {
      const float q = rounded(values[i] * inverse, -8, 7);
      products += importance[i] * q * values[i];
      squares += importance[i] * q * q;
    }
    if (products * products <= most_explained * squares) continue;
    scale = products / squares;
    most_explained = scale * products;
  }
  const float inverse = store_scale(scale, block);
  const auto nibble = [&](int i) { return static_cast<int>(rounded(values[i] * inverse, -8, 7)) + 8; };
  for (int i = 0; i < kBlock / 2; ++i)
    block[2 + i] = static_cast<char>(nibble(i) | nibble(kBlock / 2 + i) << 4);
}

// The scale is the whole row's, as on a GPU, which so takes these weights without rounding them again.
void encode_f8(float* values, float peak, char* block) {
  const float scale = peak / 448;
  std::memcpy(block, &scale, sizeof scale);
  for (int i = 0; i < kBlock; ++i) values[i] = std::isnormal(scale) ? values[i] / scale : 0;
  from_float(values, kBlock, DType::kFloat8, block + sizeof scale);
}

}  // namespace

void encode_row(BlockType type, float* values, Index count, void* blocks) {
  const float peak = type == BlockType::kF8 ? std::fabs(extreme_of(values, count)) : 0;
  auto* block = static_cast<char*>(blocks);
  for (Index i = 0; i < count; i += kBlock, block += block_format(type).bytes) {
    if (type == BlockType::kF8) {
      encode_f8(values + i, peak, block);
    } else {
      (type == BlockType::kQ40 ? encode_q4_0 : encode_q8_0)(values + i, block);
    }
  }
}

}  // namespace tolka
