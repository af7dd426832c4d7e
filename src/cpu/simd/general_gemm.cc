// A GEMM of plain matrices. A block of the right factor is packed into panels two vectors wide, and stays
// in L2. A few rows of the left factor at a time stay in the first, and meet every panel.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/general_gemm.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"
#include "cpu/simd/training.h"

HWY_BEFORE_NAMESPACE();
namespace tolka::cpu::simd::HWY_NAMESPACE {

constexpr Index kTileCols = 2 * kLanes;
constexpr Index kTileRows = kRegisters == 32 ? 12 : 6;
constexpr Index kLeftStride = kBlockDepth + 16;  // No power of two, which would crowd one set of the cache.

// Four rows by four inputs, into [input][kTileCols].
HWY_INLINE void transpose_four(const float* source, Index stride, float* target) {
#if HWY_TARGET == HWY_SCALAR
  for (Index i = 0; i < 16; ++i) target[i % 4 * kTileCols + i / 4] = source[i / 4 * stride + i % 4];
#else
  const hn::FixedTag<float, 4> four;
  const auto a = hn::LoadU(four, source);
  const auto b = hn::LoadU(four, source + stride);
  const auto c = hn::LoadU(four, source + 2 * stride);
  const auto d = hn::LoadU(four, source + 3 * stride);
  const auto low_ac = hn::InterleaveLower(four, a, c);
  const auto low_bd = hn::InterleaveLower(four, b, d);
  const auto high_ac = hn::InterleaveUpper(four, a, c);
  const auto high_bd = hn::InterleaveUpper(four, b, d);
  hn::StoreU(hn::InterleaveLower(four, low_ac, low_bd), four, target);
  hn::StoreU(hn::InterleaveUpper(four, low_ac, low_bd), four, target + kTileCols);
  hn::StoreU(hn::InterleaveLower(four, high_ac, high_bd), four, target + 2 * kTileCols);
  hn::StoreU(hn::InterleaveUpper(four, high_ac, high_bd), four, target + 3 * kTileCols);
#endif
}

// Into panels of [depth][kTileCols], with zeros past `cols`.
void pack_right(const float* source, Index stride, bool transposed, Index cols, Index depth, float* packed) {
  if (cols % kTileCols != 0)
    std::memset(packed + cols / kTileCols * kTileCols * depth, 0, kTileCols * depth * sizeof(float));
  const auto place = [=](Index col, Index k) {
    return packed + col / kTileCols * kTileCols * depth + k * kTileCols + col % kTileCols;
  };
  if (transposed) {
    for (Index k = 0; k < depth; ++k, source += stride) {
      for_each_vector(cols, [&](Index col, Index lanes) HWY_ATTR {
        __builtin_prefetch(source + 4 * stride + col);
        store(load(source + col, lanes), place(col, k));
      });
    }
    return;
  }
  for (Index col = 0; col < cols; col += 4) {
    Index k = 0;
    for (; kTileCols >= 4 && col + 4 <= cols && k + 4 <= depth; k += 4) {
      __builtin_prefetch(source + (col + 8 + k / 4 % 4) * stride + k / 16 * 16);
      transpose_four(source + col * stride + k, stride, place(col, k));
    }
    for (; k < depth; ++k) {
      for (Index i = col; i < HWY_MIN(col + 4, cols); ++i) *place(i, k) = source[i * stride + k];
    }
  }
}

// Into tiles of [kTileRows][kLeftStride], or if transposed of [depth][kTileRows]. Rows past the last are left
// as they are.
void pack_left(const float* source, Index stride, bool transposed, Index rows, Index depth, float* packed) {
  if (!transposed) {
    for (Index row = 0; row < rows; ++row, source += stride, packed += kLeftStride) {
      for_each_vector(depth, [&](Index k, Index lanes) HWY_ATTR {
        __builtin_prefetch(source + 2 * stride + k);
        store(load(source + k, lanes), packed + k);
      });
    }
    return;
  }
  for (Index k = 0; k < depth; ++k, source += stride, packed += kTileRows) {
    Index row = 0;
    for (; row + kTileRows <= rows; row += kTileRows) {
      __builtin_prefetch(source + 8 * stride + row);
      std::memcpy(packed + row * kLeftStride, source + row, kTileRows * sizeof(float));
    }
    for (Index i = 0; row + i < rows; ++i) packed[row * kLeftStride + i] = source[row + i];
  }
}

// One tile of rows against a packed block.
struct TileRow {
  const float* left;
  const float* right;
  Index depth;
  Index cols;
  float* output;
  Index stride;
  const float* bias;
  bool accumulate;
  bool relu;
};

template <int kRows, bool kTransposed>
void multiply_tiles(const TileRow t) {
  constexpr Index kSums = Index{2} * kRows;
  const float* right = t.right;
  for (Index col = 0; col < t.cols; col += kTileCols) {
    Vector sums[kSums];
#pragma GCC unroll 24
    for (Index i = 0; i < kSums; ++i) {
      sums[i] = splat(0);
      __builtin_prefetch(t.output + i / 2 * t.stride + col + i % 2 * kLanes, 1);
    }
    const float* left = t.left;
#pragma GCC unroll 2
    for (const float* end = right + t.depth * kTileCols; right < end; right += kTileCols) {
      const Vector low = load(right);
      const Vector high = load(right + kLanes);
      __builtin_prefetch(right + 8 * kTileCols);
      if (kLanes == 16) __builtin_prefetch(right + 8 * kTileCols + kLanes);
#pragma GCC unroll 12
      for (Index r = 0; r < kRows; ++r) {
        const Vector x = splat(left[kTransposed ? r : r * kLeftStride]);
        sums[2 * r] = hn::MulAdd(x, low, sums[2 * r]);
        sums[2 * r + 1] = hn::MulAdd(x, high, sums[2 * r + 1]);
      }
      left += kTransposed ? kTileRows : 1;
    }
    HWY_ALIGN float tile[kSums * kLanes];
#pragma GCC unroll 24
    for (Index i = 0; i < kSums; ++i) store(sums[i], tile + i * kLanes);
    for_each_vector(HWY_MIN(kTileCols, t.cols - col), [&](Index i, Index lanes) HWY_ATTR {
      const Vector bias = t.bias != nullptr ? load(t.bias + col + i, lanes) : splat(0);
      float* output = t.output + col + i;
      for (Index r = 0; r < kRows; ++r, output += t.stride) {
        Vector y = load(tile + r * kTileCols + i) + bias;
        if (t.accumulate) y = y + load(output, lanes);
        store(t.relu ? activate(ops::Activation::kRelu, y) : y, output, lanes);
      }
    });
  }
}

// Takes the tallest tile that fits. Few heights keep the code small; the rest of the rows take further calls.
template <bool kTransposed>
Index multiply_some_rows(const TileRow& t, Index rows) {
  if (rows >= kTileRows) return multiply_tiles<kTileRows, kTransposed>(t), kTileRows;
  if (rows >= 4) return multiply_tiles<4, kTransposed>(t), 4;
  if (rows >= 2) return multiply_tiles<2, kTransposed>(t), 2;
  return multiply_tiles<1, kTransposed>(t), 1;
}

void multiply_plain(const GeneralGemm& p, float* scratch) {
  float* left = scratch + kBlockCols * kBlockDepth;
  const Index depth_step = ceil_div(p.depth, HWY_MAX(ceil_div(p.depth, kBlockDepth), 1));
  const Index row_step = p.left.transposed ? kBlockRows : 2 * kTileRows;
  for (Index col = 0; col < p.cols; col += kBlockCols) {
    for (Index k = 0; k == 0 || k < p.depth; k += HWY_MAX(depth_step, 1)) {
      TileRow t{nullptr,
                scratch,
                HWY_MIN(depth_step, p.depth - k),
                HWY_MIN(kBlockCols, p.cols - col),
                nullptr,
                p.output_stride,
                k == 0 && p.bias != nullptr ? p.bias + col : nullptr,
                p.accumulate || k > 0,
                p.relu && k + depth_step >= p.depth};
      pack_right(p.right.at(col, k), p.right.stride, p.right.transposed, t.cols, t.depth, scratch);
      for (Index first = 0; first < p.rows; first += row_step) {
        const Index rows = HWY_MIN(row_step, p.rows - first);
        pack_left(p.left.at(first, k), p.left.stride, p.left.transposed, rows, t.depth, left);
        for (Index row = 0; row < rows;) {
          t.left = left + (p.left.transposed ? row / kTileRows * kTileRows * kLeftStride + row % kTileRows
                                             : row * kLeftStride);
          t.output = p.output + (first + row) * p.output_stride + col;
          row += p.left.transposed ? multiply_some_rows<true>(t, rows - row)
                                   : multiply_some_rows<false>(t, rows - row);
        }
      }
    }
  }
}

}  // namespace tolka::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tolka::cpu::simd {

HWY_EXPORT(multiply_plain);
void multiply(const GeneralGemm& gemm, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_plain)(gemm, scratch);
}

}  // namespace tolka::cpu::simd
#endif
