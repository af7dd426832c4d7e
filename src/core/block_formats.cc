#include "core/block_formats.h"

#include <algorithm>
#include <iterator>

namespace tolka {
namespace {

float read(const uint8_t* bytes, DType type = DType::kFloat16) {
  float value = 0;
  to_float(bytes, type, 1, &value);
  return value;
}

template <BlockType kType, int kWeights>
void decode(const uint8_t* block, float* values) {
  for (int first = 0; first < kWeights; first += 16) {
    const BlockScale rule = scale_of(kType, block, first, [](const uint8_t* bytes) { return read(bytes); });
#pragma GCC unroll 16
    for (int i = first; i < first + 16; ++i)
      values[i] = rule.scale * (static_cast<float>(integer_of(kType, block, i)) - rule.zero) + rule.offset;
  }
}

template <BlockType kType, int kWeights>
constexpr BlockFormat format_of(const char* name, Index bytes) {
  return {kType, name, kWeights, bytes, decode<kType, kWeights>};
}

void decode_f8(const uint8_t* block, float* values) {
  const float d = read(block, DType::kFloat32);
  to_float(block + 4, DType::kFloat8, 32, values);
  for (int i = 0; i < 32; ++i) values[i] *= d;
}

// In the order of the types.
constexpr BlockFormat kFormats[] = {
    format_of<BlockType::kQ80, 32>("Q8_0", 34),   format_of<BlockType::kQ40, 32>("Q4_0", 18),
    format_of<BlockType::kQ41, 32>("Q4_1", 20),   format_of<BlockType::kQ50, 32>("Q5_0", 22),
    format_of<BlockType::kQ51, 32>("Q5_1", 24),   format_of<BlockType::kQ4K, 256>("Q4_K", 144),
    format_of<BlockType::kQ5K, 256>("Q5_K", 176), format_of<BlockType::kQ6K, 256>("Q6_K", 210),
    format_of<BlockType::kQ4Z, 32>("Q4_Z", 20),   {BlockType::kF8, "F8", 32, 36, decode_f8}};

}  // namespace

void BlockFormat::decode_row(const void* blocks, Index count, float* values) const {
  for (Index i = 0; i < count / weights; ++i)
    decode(static_cast<const uint8_t*>(blocks) + i * bytes, values + i * weights);
}

const BlockFormat& block_format(BlockType type) {
  return kFormats[static_cast<int>(type)];
}

const BlockFormat* find_block_format(std::string_view name) {
  const auto* found = std::find_if(std::begin(kFormats), std::end(kFormats),
                                   [&](const BlockFormat& format) { return format.name == name; });
  return found == std::end(kFormats) ? nullptr : found;
}

}  // namespace tolka
