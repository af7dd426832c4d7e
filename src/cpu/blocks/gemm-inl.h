// The kernel of blocks/gemm.h, which each instruction set's file includes under its own target.
//
// Every format is scale * integer + offset, with those two for each output and group of 16 or 32 inputs. An
// output's groups are added in turn by add_group(), so its result does not depend on the other rows.
//
// `Isa` has:
//   Bytes, Ints, Floats        Vectors of kLanes words: unsigned, signed and float.
//   kTileRows, kTileVectors    A tile, whose integer and float sums should both fit the registers.
//   kUnsignedBytes             Whether it wants Q8_0's integers with 128 added.
//   load_halves(), mul_add()
//   dot<kBits>(sum, w, x)      Adds the products of a word's four bytes. Eight calls at most start from 0.
//   widen<kBits>(sum)          Turns that sum into int32.
#pragma once

#include <hwy/base.h>

#include "cpu/blocks/gemm.h"

namespace tolka::cpu {

template <typename Isa>
class BlockKernels {
 public:
  static void multiply(const BlockGemm& gemm) {
    switch (gemm.format->type) {
      case BlockType::kQ80: return multiply_as<BlockType::kQ80>(gemm);
      case BlockType::kQ40: return multiply_as<BlockType::kQ40>(gemm);
      case BlockType::kQ41: return multiply_as<BlockType::kQ41>(gemm);
      case BlockType::kQ50: return multiply_as<BlockType::kQ50>(gemm);
      case BlockType::kQ51: return multiply_as<BlockType::kQ51>(gemm);
      case BlockType::kQ4K: return multiply_as<BlockType::kQ4K>(gemm);
      case BlockType::kQ5K: return multiply_as<BlockType::kQ5K>(gemm);
      case BlockType::kQ6K: return multiply_as<BlockType::kQ6K>(gemm);
      case BlockType::kQ4Z: return multiply_as<BlockType::kQ4Z>(gemm);
      case BlockType::kF8: std::abort();  // It is loaded as Q8_0.
    }
  }

 private:
  using Bytes = typename Isa::Bytes;
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;

  static constexpr Index kLanes = sizeof(Floats) / sizeof(float);
  static constexpr Index kVectors = kStrip / kLanes;
  static constexpr Index kChunk = 256;  // Inputs. Unpacked, a strip of them takes 20 KB of L1.
  static constexpr Index kFewRows = 3;  // So many are multiplied straight from the packed weights.
  static constexpr uint32_t kEachByte = 0x01010101;

  static constexpr bool is_k(BlockType type) {
    return type == BlockType::kQ4K || type == BlockType::kQ5K || type == BlockType::kQ6K;
  }
  static constexpr int steps_of(BlockType type) { return type == BlockType::kQ6K ? 4 : 8; }

  template <int kSteps>
  struct Group {
    Bytes integers[kSteps];
    Floats scale;
    Floats offset;
  };

  template <typename T>
  static HWY_INLINE T load(const void* place) {
    T value;
    std::memcpy(&value, place, sizeof value);
    return value;
  }

  // A vector's outputs of one packed block.
  struct Block {
    const uint8_t* panel;
    Index lane;

    HWY_INLINE Bytes word(Index i) const { return load<Bytes>(panel + (i * kPanel + lane) * 4); }
    HWY_INLINE Floats half(Index words, Index i) const {
      return Isa::load_halves(panel + ((2 * words + i) * kPanel + lane) * 2);
    }
  };

  static HWY_INLINE Bytes bits(Bytes word, int first, uint32_t mask) {
    return word >> first & mask * kEachByte;
  }
  static HWY_INLINE Floats byte_of(Bytes word, int byte) {
    return __builtin_convertvector(reinterpret_cast<Ints>(word >> (8 * byte) & 255), Floats);
  }

  // The formats with blocks of 32.
  template <BlockType kType>
  static HWY_INLINE Group<8> unpack_small(const Block& block) {
    constexpr int kBits = bits_of(kType);
    constexpr Index kWords = kBits == 8 ? 8 : kBits == 5 ? 5 : 4;
    Group<8> group;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      if constexpr (kBits == 8) {
        group.integers[i] = block.word(i) ^ (Isa::kUnsignedBytes ? 128 * kEachByte : 0);
      } else {
        group.integers[i] = bits(block.word(kWords - 4 + i % 4), i / 4 * 4, 15);
        // The product puts four bits in as many bytes.
        if (kBits == 5) group.integers[i] |= (block.word(0) >> (4 * i) & 15) * 0x02040810 & 16 * kEachByte;
      }
    }
    group.scale = block.half(kWords, 0);
    if constexpr (kType == BlockType::kQ41 || kType == BlockType::kQ51) {
      group.offset = block.half(kWords, 1);
    } else if constexpr (kType == BlockType::kQ4Z) {
      group.offset = -group.scale * block.half(kWords, 1);
    } else {
      group.offset = group.scale * (kBits == 4 ? -8.0F : kBits == 5 ? -16.0F : -128.0F * Isa::kUnsignedBytes);
    }
    return group;
  }

  template <bool kHasFifthBits, typename Consumer>
  static HWY_INLINE void unpack_k(const Block& block, Consumer& consumer) {
    constexpr Index kFirst = kHasFifthBits ? 11 : 3;
    const Floats d = block.half(kFirst + 32, 0);
    const Floats m = -block.half(kFirst + 32, 1);
    const Bytes scales[] = {bits(block.word(0), 0, 63),
                            bits(block.word(2), 0, 15) | bits(block.word(0), 2, 48)};
    const Bytes minima[] = {bits(block.word(1), 0, 63),
                            bits(block.word(2), 4, 15) | bits(block.word(1), 2, 48)};
#pragma GCC unroll 8
    for (int g = 0; g < 8; ++g) {
      Group<8> group;
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        group.integers[i] = bits(block.word(kFirst + g / 2 * 8 + i), g % 2 * 4, 15);
        if (kHasFifthBits) group.integers[i] |= bits(block.word(3 + i) >> g << 4, 0, 16);
      }
      group.scale = d * byte_of(scales[g / 4], g % 4);
      group.offset = m * byte_of(minima[g / 4], g % 4);
      consumer.take(group, g);
    }
  }

  template <typename Consumer>
  static HWY_INLINE void unpack_q6_k(const Block& block, Consumer& consumer) {
    const Floats d = block.half(52, 0);
    for (int half = 0; half < 2; ++half) {
#pragma GCC unroll 8
      for (int g = 0; g < 8; ++g) {
        Group<4> group;
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          const Bytes high = block.word(32 + half * 8 + g % 2 * 4 + i);
          group.integers[i] = bits(block.word(half * 16 + g % 4 * 4 + i), g / 4 * 4, 15) |
                              bits(g < 6 ? high << (4 - g / 2 * 2) : high >> 2, 0, 48);
        }
        const Ints scale =
            reinterpret_cast<Ints>(block.word(48 + half * 2 + g / 4) << (24 - g % 4 * 8)) >> 24;
        group.scale = d * __builtin_convertvector(scale, Floats);
        group.offset = group.scale * -32.0F;
        consumer.take(group, half * 8 + g);
      }
    }
  }

  // Gives the consumer each group of a vector's outputs in the chunk that starts at `input`.
  template <BlockType kType, typename Consumer>
  static HWY_INLINE void unpack(const BlockGemm& gemm, Index input, Index vector, Consumer& consumer) {
    constexpr Index kWeights = is_k(kType) ? kChunk : kGroupInputs;
    const Index block_bytes = gemm.format->bytes * kPanel;
    const Index panel_bytes = gemm.depth / kWeights * block_bytes;
    Block block{gemm.strip + vector * kLanes / kPanel * panel_bytes + input / kWeights * block_bytes,
                vector * kLanes % kPanel};
    // The next chunk in memory, or the same panel's in the next strip. A panel's vectors share that work.
    const Index bytes = kChunk / kWeights * block_bytes;
    const bool turns = !Consumer::kIsSequential && input + kChunk >= gemm.depth;
    const uint8_t* upcoming =
        block.panel + (turns ? 4 * panel_bytes - input / kWeights * block_bytes : bytes);
    for (Index i = block.lane * bytes / kPanel; i < (block.lane + kLanes) * bytes / kPanel; i += 64)
      __builtin_prefetch(upcoming + i);
    if constexpr (kType == BlockType::kQ6K) {
      unpack_q6_k(block, consumer);
    } else if constexpr (is_k(kType)) {
      unpack_k<kType == BlockType::kQ5K>(block, consumer);
    } else {
      for (Index g = 0; g < groups_at<8>(gemm, input); ++g, block.panel += block_bytes)
        consumer.take(unpack_small<kType>(block), g);
    }
  }

  template <int kSteps>
  static HWY_INLINE Index groups_at(const BlockGemm& gemm, Index input) {
    return HWY_MIN(kChunk, gemm.depth - input) / (4 * kSteps);
  }

  // The quantised rows, from a chunk's first input on.
  struct Rows {
    Rows(const BlockGemm& gemm, Index row, Index input)
        : stride(block_row_bytes(gemm.depth)),
          integers(gemm.rows + row * stride + input),
          scales(gemm.rows + row * stride + gemm.depth + input / kGroupInputs * sizeof(GroupScales)) {}

    HWY_INLINE Bytes word(Index row, Index i) const {
      return Bytes{} + load<uint32_t>(integers + row * stride + 4 * i);
    }

    Index stride;
    const int8_t* integers;
    const int8_t* scales;
  };

  template <int kSteps>
  static HWY_INLINE Floats add_group(Floats sum, Ints products, const Group<kSteps>& group, const Rows& rows,
                                     Index row, Index g) {
    const auto& x =
        reinterpret_cast<const GroupScales*>(rows.scales + row * rows.stride)[kSteps == 8 ? g : g >> 1];
    // Unlike a sum with zeros, a difference is no operation.
    sum = Isa::mul_add(__builtin_convertvector(products, Floats) * group.scale, x.scale - Floats{}, sum);
    return Isa::mul_add(group.offset, (kSteps == 8 ? x.sum : x.half_sums[g & 1]) - Floats{}, sum);
  }

  template <int kBits, int kRows>
  struct FewRows {
    static constexpr bool kIsSequential = true;

    template <int kSteps>
    HWY_INLINE void take(const Group<kSteps>& group, Index g) {
#pragma GCC unroll 4
      for (Index r = 0; r < kRows; ++r) {
        Ints products{};
#pragma GCC unroll 8
        for (int i = 0; i < kSteps; ++i)
          products = Isa::template dot<kBits>(products, group.integers[i], rows.word(r, g * kSteps + i));
        sums[r] = add_group(sums[r], Isa::template widen<kBits>(products), group, rows, r, g);
      }
    }

    Rows rows;
    Floats sums[kRows];
  };

  // GEMV, bound by memory: the weights are read in the order that they lie in.
  template <BlockType kType, int kRows>
  static void multiply_few(const BlockGemm& gemm) {
    auto* sums = reinterpret_cast<Floats*>(gemm.sums);
    for (Index first = 0; first < kVectors; first += kPanel / kLanes) {
      for (Index input = 0; input < gemm.depth; input += kChunk) {
        for (Index v = first; v < first + kPanel / kLanes; ++v) {
          FewRows<bits_of(kType), kRows> few{{gemm, 0, input}, {}};
          for (Index r = 0; r < kRows; ++r) few.sums[r] = sums[r * kVectors + v];
          unpack<kType>(gemm, input, v, few);
          for (Index r = 0; r < kRows; ++r) sums[r * kVectors + v] = few.sums[r];
        }
      }
    }
  }

  template <int kSteps>
  struct Unpacked {
    static constexpr bool kIsSequential = false;

    HWY_INLINE void take(const Group<kSteps>& group, Index g) {
#pragma GCC unroll 8
      for (int i = 0; i < kSteps; ++i) groups[g][vector].integers[i] = group.integers[i];
      groups[g][vector].scale = group.scale;
      groups[g][vector].offset = group.offset;
    }

    Group<kSteps> groups[kChunk / 4 / kSteps][kVectors];
    Index vector;
  };

  template <int kBits, int kSteps, int kRows>
  static void multiply_tile(const Unpacked<kSteps>& weights, Index count, const Rows rows, Floats* sums) {
    constexpr Index kWide = Isa::kTileVectors;
    for (Index first = 0; first < kVectors; first += kWide) {
      Floats totals[kRows * kWide];
#pragma GCC unroll 12
      for (Index i = 0; i < kRows * kWide; ++i) totals[i] = sums[i / kWide * kVectors + first + i % kWide];
      for (Index g = 0; g < count; ++g) {
        const Group<kSteps>* groups = weights.groups[g] + first;
        Ints products[kRows * kWide];
#pragma GCC unroll 12
        for (Ints& product : products) product = Ints{};
#pragma GCC unroll 8
        for (int i = 0; i < kSteps; ++i) {
#pragma GCC unroll 6
          for (Index r = 0; r < kRows; ++r) {
            const Bytes x = rows.word(r, g * kSteps + i);
#pragma GCC unroll 4
            for (Index v = 0; v < kWide; ++v)
              products[r * kWide + v] =
                  Isa::template dot<kBits>(products[r * kWide + v], groups[v].integers[i], x);
          }
        }
#pragma GCC unroll 12
        for (Index i = 0; i < kRows * kWide; ++i) {
          totals[i] = add_group(totals[i], Isa::template widen<kBits>(products[i]), groups[i % kWide], rows,
                                i / kWide, g);
        }
      }
#pragma GCC unroll 12
      for (Index i = 0; i < kRows * kWide; ++i) sums[i / kWide * kVectors + first + i % kWide] = totals[i];
    }
  }

  template <int kBits, int kSteps, int kRows = Isa::kTileRows>
  static void multiply_rows(Index height, const Unpacked<kSteps>& weights, Index count, const Rows& rows,
                            Floats* sums) {
    if constexpr (kRows > 2) {
      if (height < kRows) return multiply_rows<kBits, kSteps, kRows - 1>(height, weights, count, rows, sums);
    }
    multiply_tile<kBits, kSteps, kRows>(weights, count, rows, sums);
  }

  template <BlockType kType>
  static void multiply_as(const BlockGemm& gemm) {
    std::memset(gemm.sums, 0, gemm.row_count * kStrip * sizeof(float));
    if (gemm.row_count == 1) return multiply_few<kType, 1>(gemm);
    if (gemm.row_count == 2) return multiply_few<kType, 2>(gemm);
    if (gemm.row_count == kFewRows) return multiply_few<kType, kFewRows>(gemm);
    constexpr int kSteps = steps_of(kType);
    Unpacked<kSteps> weights;
    for (Index input = 0; input < gemm.depth; input += kChunk) {
      for (weights.vector = 0; weights.vector < kVectors; ++weights.vector)
        unpack<kType>(gemm, input, weights.vector, weights);
      for (Index left = ceil_div(gemm.row_count, Isa::kTileRows), row = 0; left > 0; --left) {
        const Index height = ceil_div(gemm.row_count - row, left);
        multiply_rows<bits_of(kType)>(height, weights, groups_at<kSteps>(gemm, input), {gemm, row, input},
                                      reinterpret_cast<Floats*>(gemm.sums) + row * kVectors);
        row += height;
      }
    }
  }
};

}  // namespace tolka::cpu
