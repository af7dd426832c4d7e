#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

// A tile is up to six rows by this many vectors: with 16 registers, twelve of sums; with 32, twice that.
constexpr Index kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr Index kTileRows = 6;

// Each sum is one chain of multiply-adds over the inputs, whatever the tile's height.
template <int kRows>
void multiply_tile(const FloatGemm& gemm, Index row, Index column) {
  const float* x = gemm.rows + row * gemm.row_stride;
  const float* weights = gemm.strip + column / kPanel * kPanel * gemm.depth + column % kPanel;
  const Index vector_step = kLanes == kPanel ? kPanel * gemm.depth : kLanes;
  Vector sums[kRows * kTileVectors];
#pragma GCC unroll 24
  for (Vector& sum : sums) sum = splat(0);
  for (Index i = 0; i < gemm.depth; ++i, weights += kPanel) {
    Vector w[kTileVectors];
#pragma GCC unroll 4
    for (Index v = 0; v < kTileVectors; ++v) w[v] = load(weights + v * vector_step);
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) {
      const Vector value = splat(x[r * gemm.row_stride + i]);
#pragma GCC unroll 4
      for (Index v = 0; v < kTileVectors; ++v) {
        sums[r * kTileVectors + v] = hn::MulAdd(value, w[v], sums[r * kTileVectors + v]);
      }
    }
  }
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kTileVectors; ++i) {
    store(sums[i], gemm.sums + (row + i / kTileVectors) * kStrip + column + i % kTileVectors * kLanes);
  }
}

void multiply(const FloatGemm& gemm) {
  static constexpr decltype(&multiply_tile<1>) kTiles[kTileRows] = {multiply_tile<1>, multiply_tile<2>,
                                                                    multiply_tile<3>, multiply_tile<4>,
                                                                    multiply_tile<5>, multiply_tile<6>};
  for (Index column = 0; column < kStrip; column += kTileVectors * kLanes) {
    for (Index tiles = ceil_div(gemm.row_count, kTileRows), row = 0; tiles > 0; --tiles) {
      const Index rows = ceil_div(gemm.row_count - row, tiles);
      kTiles[rows - 1](gemm, row, column);
      row += rows;
    }
  }
}

// Takes its argument by value, so that stores to the output cannot change it.
template <bool kQuantized, ops::Activation kActivation>
void finish_rows(const StripEpilogue e) {
  for (Index row = 0; row < e.rows; ++row) {
    const Vector row_scale = splat(kQuantized ? e.row_scales[row] : 1);
    for_each_vector(e.columns, [&](Index i, Index lanes) HWY_ATTR {
      Vector y = load(e.bias + i);
      if constexpr (kQuantized) {
        const auto sums = hn::LoadU(kInts, static_cast<const int32_t*>(e.sums) + row * kStrip + i);
        y = hn::MulAdd(hn::ConvertTo(kFloats, sums), row_scale * load(e.column_scales + i), y);
      } else {
        y = y + load(static_cast<const float*>(e.sums) + row * kStrip + i);
      }
      y = activate(kActivation, y);
      if (e.residual != nullptr) y = y + load(e.residual + row * e.residual_stride + i, lanes);
      store(y, e.output + row * e.output_stride + i, lanes);
    });
  }
}

template <bool kQuantized>
void finish_with_activation(const StripEpilogue& epilogue) {
  using ops::Activation;
  switch (epilogue.activation) {
    case Activation::kNone: return finish_rows<kQuantized, Activation::kNone>(epilogue);
    case Activation::kRelu: return finish_rows<kQuantized, Activation::kRelu>(epilogue);
    case Activation::kGelu: return finish_rows<kQuantized, Activation::kGelu>(epilogue);
    case Activation::kGeluTanh: return finish_rows<kQuantized, Activation::kGeluTanh>(epilogue);
    case Activation::kSwish: return finish_rows<kQuantized, Activation::kSwish>(epilogue);
  }
}

void finish_strip(const StripEpilogue& epilogue) {
  epilogue.row_scales != nullptr ? finish_with_activation<true>(epilogue)
                                 : finish_with_activation<false>(epilogue);
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(multiply);
void multiply(const FloatGemm& gemm) {
  HWY_DYNAMIC_DISPATCH(multiply)(gemm);
}

HWY_EXPORT(finish_strip);
void finish_strip(const StripEpilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(finish_strip)(epilogue);
}

}  // namespace tolka::cpu::simd
#endif
