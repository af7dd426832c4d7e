// Exact int8 products that keep most of their sums in 16 bits.
//
// AVX2 multiplies 32 pairs of bytes and adds neighbours in one instruction, but widening each result to 32
// bits costs as much again. Here eight results are added in 16 bits first. Each 16-bit lane then holds a dot
// product of 16 terms: within a block of 32 inputs, those whose index modulo 4 is 0 or 1, or else 2 or 3.
// Quantisation chooses each row's scale so that this cannot overflow: the Euclidean norm of such a group is
// at most 160 for activations and 204 for weights, so by Cauchy-Schwarz the dot product is at most 32,640.
// On bell-shaped values that scale is about what the largest magnitude would give.
//
// The instruction wants one unsigned operand, so weights carry an offset of 128. It saturates, so two
// neighbouring activations may sum to at most 128 in magnitude. The offset's share of each lane is known from
// the activations alone; a lane starts from its negative, and wraps around harmlessly on the way.
//
// Arm multiplies signed bytes, so there the offset and the starting values are 0.
//
// Every instruction set computes the same integers.
#pragma once

#include <cstring>

#include "cpu/blocks/gemm.h"
#include "cpu/packing.h"

namespace tolka::cpu {

constexpr Index kBlock = 32;

// Bounds before rounding, which adds at most 1 to a pair's sum and 2 to a group's norm.
struct QuantizationLimits {
  float pair_sum;
  float group_norm;
};
constexpr QuantizationLimits kActivationLimits{127, 158};
constexpr QuantizationLimits kWeightLimits{254, 202};

// A quantised row of `depth` values (whole blocks) is the values; for each block, two 16-bit starting values
// for its lanes; and one 32-bit starting value for the whole row.
constexpr Index quantized_row_bytes(Index depth) {
  return round_up(depth + depth / kBlock * 4 + 4, 64);
}
constexpr Index block_start_offset(Index depth, Index block) {
  return depth + 4 * block;
}
constexpr Index row_start_offset(Index depth) {
  return block_start_offset(depth, depth / kBlock);
}

inline int32_t load_int32(const int8_t* bytes) {
  int32_t value = 0;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// A row's greatest magnitudes, and the sum of all squares, which shows whether all values are finite.
struct RowExtremes {
  float value = 0;
  float pair_sum = 0;
  float group_squares = 0;
  float total_squares = 0;
};

// What an integer step is worth. It is 0 for a row of zeros, and not a number if a value is not finite.
float quantization_scale(const RowExtremes& extremes, QuantizationLimits limits);

// Quantised rows times one strip of weights.
struct Int8Gemm {
  const int8_t* rows;
  Index row_bytes;
  Index row_count;
  Index depth;
  const uint8_t* strip;
  int32_t* sums;  // [row_count, kStrip], aligned to a cache line.
};

// Writes a quantised row and returns its scale.
using Quantize = float(const float* values, Index depth, QuantizationLimits limits, int8_t* row);
using GemmKernel = void(const Int8Gemm& gemm);
// In place of a strip there is a matrix of plain rows, of which kStrip are chosen.
using ChosenGemmKernel = void(const Int8Gemm& gemm, const int* chosen);

struct Int8Kernels {
  const char* name;
  Quantize* quantize;
  GemmKernel* multiply;
  BlockKernel* multiply_blocks;
  ChosenGemmKernel* multiply_chosen = nullptr;  // Optional.
};

Quantize quantize_portable;
GemmKernel multiply_portable;
#if defined(__x86_64__)
Quantize quantize_sse2;
GemmKernel multiply_sse2;
GemmKernel multiply_ssse3;
Quantize quantize_avx2;
GemmKernel multiply_avx2;
GemmKernel multiply_vnni;
ChosenGemmKernel multiply_chosen_vnni;
GemmKernel multiply_amx;
#elif defined(__aarch64__)
Quantize quantize_neon;
GemmKernel multiply_neon;
GemmKernel multiply_dotprod;
#endif

}  // namespace tolka::cpu
