// GEMMs with weights in the block formats. The activations are rounded to int8, with a scale for each 32.
//
// Weights keep the bytes of their blocks, but a panel of 16 outputs is interleaved so that each lane of a
// vector is an output: a block's 4-byte words come first, 16 of each, and then its float16 scales likewise.
// Every format puts four neighbouring inputs in a word, which is what a dot product instruction takes.
#pragma once

#include "core/block_formats.h"
#include "cpu/packing.h"

namespace tolka::cpu {

constexpr Index kGroupInputs = 32;

// Four floats for each group follow a quantised row's integers. The sums are of the rounded values.
struct GroupScales {
  float scale;
  float sum;
  float half_sums[2];
};

constexpr Index block_row_bytes(Index depth) {
  return round_up(depth + depth / kGroupInputs * static_cast<Index>(sizeof(GroupScales)), 64);
}

// Quantised rows times one strip of weights.
struct BlockGemm {
  const int8_t* rows;
  Index row_count;
  Index depth;
  const BlockFormat* format;
  const uint8_t* strip;
  float* sums;  // [row_count, kStrip], aligned to a cache line.
};

using BlockKernel = void(const BlockGemm& gemm);

BlockKernel multiply_blocks_portable;
#if defined(__x86_64__)
BlockKernel multiply_blocks_avx2;
BlockKernel multiply_blocks_vnni;
#elif defined(__aarch64__)
BlockKernel multiply_blocks_neon;
BlockKernel multiply_blocks_dotprod;
#endif

}  // namespace tolka::cpu
