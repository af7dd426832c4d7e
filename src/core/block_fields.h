// Weights that are quantised in blocks of consecutive inputs, each with its own scales. All but the last two
// are GGUF's, byte for byte. Scales are float16 unless they say otherwise, and nothing is aligned.
//
// NVRTC compiles this file too, so it includes nothing and keeps to C++14.
#pragma once

namespace tolka {

enum class BlockType {
  kQ80,  // d, 32 int8: d * q.
  kQ40,  // d, 16 bytes: d * (q - 8). The low nibbles are the first 16 weights.
  kQ41,  // d, m, 16 bytes: d * q + m.
  kQ50,  // d, 4 bytes of fifth bits, 16 bytes: d * (q - 16).
  kQ51,  // d, m, 4 bytes of fifth bits, 16 bytes: d * q + m.
  kQ4K,  // d, m, a 6-bit scale and minimum for each 32 in 12 bytes, 128 bytes: d * scale * q - m * minimum.
  kQ5K,  // The same, with 32 bytes of fifth bits before the 128.
  kQ6K,  // 128 bytes of low bits, 64 of high bits, an int8 scale for each 16, d: d * scale * (q - 32).
  kQ4Z,  // d, z, 16 bytes: d * (q - z). AWQ's and GPTQ's weights.
  kF8,   // A float32 d, 32 FP8: d * q.
};

// The functions below are for all but F8, and take weight `i` of a block.

constexpr int bits_of(BlockType type) {
  if (type == BlockType::kQ80) return 8;
  if (type == BlockType::kQ6K) return 6;
  return type == BlockType::kQ50 || type == BlockType::kQ51 || type == BlockType::kQ5K ? 5 : 4;
}

// Whether its zero point is the middle of its integers, and it has no offset.
constexpr bool is_symmetric(BlockType type) {
  return type == BlockType::kQ80 || type == BlockType::kQ40 || type == BlockType::kQ50 ||
         type == BlockType::kQ6K;
}

// Never negative.
constexpr int integer_of(BlockType type, const unsigned char* block, int i) {
  const bool has_fifth = bits_of(type) == 5;
  if (type == BlockType::kQ80) return block[2 + i] ^ 128;
  if (type == BlockType::kQ6K) {
    const int quarter = i % 128 / 32;
    return (block[i / 128 * 64 + i % 64] >> (quarter / 2 * 4) & 15) |
           (block[128 + i / 128 * 32 + i % 32] >> (2 * quarter) & 3) << 4;
  }
  if (type == BlockType::kQ4K || type == BlockType::kQ5K) {
    // Each 32 bytes hold two groups of 32 weights, one in their low nibbles and one in their high ones.
    const int low = block[(has_fifth ? 48 : 16) + i / 64 * 32 + i % 32] >> (i / 32 % 2 * 4) & 15;
    return has_fifth ? low | (block[16 + i % 32] >> (i / 32) & 1) << 4 : low;
  }
  const unsigned char* rest = block + (is_symmetric(type) ? 2 : 4);
  const int low = rest[(has_fifth ? 4 : 0) + i % 16] >> (i / 16 * 4) & 15;
  return has_fifth ? low | (rest[i / 8] >> (i % 8) & 1) << 4 : low;
}

// A weight is scale * (integer - zero) + offset. Each 16 weights at least share these.
struct BlockScale {
  float scale;
  float zero;
  float offset;
};

// half(bytes) reads a float16.
template <typename ReadHalf>
constexpr BlockScale scale_of(BlockType type, const unsigned char* block, int i, const ReadHalf& half) {
  const auto middle = static_cast<float>(1 << (bits_of(type) - 1));
  if (type == BlockType::kQ6K)
    return {half(block + 208) * static_cast<float>(static_cast<signed char>(block[192 + i / 16])), middle, 0};
  if (is_symmetric(type)) return {half(block), middle, 0};
  if (type == BlockType::kQ4Z) return {half(block), half(block + 2), 0};
  if (type != BlockType::kQ4K && type != BlockType::kQ5K) return {half(block), 0, half(block + 2)};
  const unsigned char* packed = block + 4 + i / 32;
  const int scale = i < 128 ? packed[0] & 63 : (packed[4] & 15) | packed[-4] >> 6 << 4;
  const int minimum = i < 128 ? packed[4] & 63 : packed[4] >> 4 | packed[0] >> 6 << 4;
  return {half(block) * static_cast<float>(scale), 0, -half(block + 2) * static_cast<float>(minimum)};
}

}  // namespace tolka
