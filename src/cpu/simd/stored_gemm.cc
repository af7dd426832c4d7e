// A GEMM with 16-bit weights as a file stores them, one row for each output. They are widened in registers.
//
// An output is a dot product along the vectors' lanes. The inputs go in chunks of a fixed length; within one,
// each lane is a chain of multiply-adds, then the lanes are summed, and then the chunks in turn. No part of
// that order depends on the tile. A few rows' chunk of the inputs stays in L1, and meets all the outputs of a
// strip.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/stored_gemm.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

constexpr Index kChunk = 1024;  // Six rows of it take 24 KB. Both 512 and 2,048 were 5% slower.
constexpr Index kTileRows = 6;
// A group has an output from each quarter of the strip, so that memory is read in four long streams. With
// four neighbouring outputs, GEMV was up to 25% slower.
constexpr Index kGroup = 4;

// Some rows times a group of outputs, over one chunk.
template <typename T>
struct Tile {
  const float* rows;
  Index row_stride;
  const T* weights[kGroup];
  Index depth;
  Index ahead;  // From the weights to those that are prefetched.
  float* sums;
  Index output_step;
  Index outputs;
};

template <typename T, int kRows>
void multiply_tile(const Tile<T>& t) {
  constexpr Index kOutputs = kRegisters == 32 || kRows <= 2 ? kGroup : kGroup / 2;
  constexpr Index kSums = kRows * kOutputs;
  float totals[kGroup / kOutputs][round_up(kSums, 4)];
  for (Index part = 0; part < kGroup / kOutputs; ++part) {
    const T* const* weights = t.weights + part * kOutputs;
    Vector sums[round_up(kSums, 4)];
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = splat(0);
    for (Index line = 0; line < t.depth; line += kStoredStep) {
#pragma GCC unroll 4
      for (Index o = 0; o < kOutputs; ++o) __builtin_prefetch(weights[o] + line + t.ahead);
#pragma GCC unroll 4
      for (Index step = 0; step < kStoredStep; step += kLanes) {
        const Index i = line + step;
        Vector w[kOutputs];
#pragma GCC unroll 4
        for (Index o = 0; o < kOutputs; ++o) w[o] = load(weights[o] + i);
#pragma GCC unroll 6
        for (Index r = 0; r < kRows; ++r) {
          const Vector x = load(t.rows + r * t.row_stride + i);
#pragma GCC unroll 4
          for (Index o = 0; o < kOutputs; ++o)
            sums[r * kOutputs + o] = hn::MulAdd(x, w[o], sums[r * kOutputs + o]);
        }
      }
    }
#pragma GCC unroll 6
    for (Index i = 0; i < kSums; i += 4)
      store_sums({sums[i], sums[i + 1], sums[i + 2], sums[i + 3]}, totals[part] + i);
  }
  for (Index o = 0; o < t.outputs; ++o) {
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r)
      t.sums[r * kStrip + o * t.output_step] += totals[o / kOutputs][r * kOutputs + o % kOutputs];
  }
}

template <typename T>
void multiply_as(const StoredGemm& gemm) {
  static constexpr decltype(&multiply_tile<T, 1>) kTiles[kTileRows] = {
      multiply_tile<T, 1>, multiply_tile<T, 2>, multiply_tile<T, 3>,
      multiply_tile<T, 4>, multiply_tile<T, 5>, multiply_tile<T, 6>};
  const Index stride = gemm.weight_stride;
  const Index groups = ceil_div(gemm.outputs, kGroup);
  const auto run = [&](Index row, Index rows, Index group, Index input, Index ahead) {
    Tile<T> tile{gemm.rows + row * gemm.row_stride + input,
                 gemm.row_stride,
                 {},
                 HWY_MIN(kChunk, gemm.depth - input),
                 ahead,
                 gemm.sums + row * kStrip + group,
                 groups,
                 0};
    for (Index o = 0; o < kGroup; ++o) {
      const Index output = group + o * groups;
      if (output < gemm.outputs) ++tile.outputs;
      tile.weights[o] =
          static_cast<const T*>(gemm.weights) + HWY_MIN(output, gemm.outputs - 1) * stride + input;
    }
    kTiles[rows - 1](tile);
  };
  for (Index row = 0; row < gemm.row_count; ++row) std::fill_n(gemm.sums + row * kStrip, gemm.outputs, 0.0F);
  const Index tiles = ceil_div(gemm.row_count, kTileRows);
  if (tiles == 1) {  // GEMV, bound by memory: the weights are read in the order that they lie in.
    for (Index group = 0; group < groups; ++group) {
      const Index next_group = (group + 1 < groups ? 1 : kStrip - group) * stride;
      for (Index input = 0; input < gemm.depth; input += kChunk)
        run(0, gemm.row_count, group, input, input + kChunk < gemm.depth ? kChunk : next_group - input);
    }
    return;
  }
  for (Index input = 0; input < gemm.depth; input += kChunk) {
    // The tiles of rows share the fetching of the next chunk, or of the next strip's first.
    const Index next = input + kChunk < gemm.depth ? kChunk : kStrip * stride - input;
    for (Index tile = 0, row = 0; tile < tiles; ++tile) {
      const Index rows = ceil_div(gemm.row_count - row, tiles - tile);
      for (Index group = 0, turn = 0; group < groups; ++group) {
        run(row, rows, group, input, turn == tile ? next : 0);
        turn = turn + 1 < tiles ? turn + 1 : 0;
      }
      row += rows;
    }
  }
}

void multiply_stored(const StoredGemm& gemm) {
  gemm.type == DType::kBFloat16 ? multiply_as<hwy::bfloat16_t>(gemm) : multiply_as<hwy::float16_t>(gemm);
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(multiply_stored);
void multiply(const StoredGemm& gemm) {
  HWY_DYNAMIC_DISPATCH(multiply_stored)(gemm);
}

}  // namespace tolka::cpu::simd
#endif
