// How the int8 kernels for 128-bit registers divide a strip: a few rows by one panel at a time.
#pragma once

#include "cpu/int8.h"

namespace tolka::cpu {

constexpr Index kPanelVectors = kPanel / 4;  // Each holds four outputs.

// Writes the sums of a fixed number of rows, kStrip apart.
using PanelTile = void(const int8_t* rows, Index row_bytes, Index depth, const uint8_t* panel, int32_t* sums);

// `tiles[i]` takes i + 1 rows. A panel stays in L1 while the rows pass, in tiles of even height.
template <Index kTileRows>
void multiply_by_panels(const Int8Gemm& gemm, PanelTile* const (&tiles)[kTileRows]) {
  for (Index column = 0; column < kStrip; column += kPanel) {
    for (Index left = ceil_div(gemm.row_count, kTileRows), row = 0; left > 0; --left) {
      const Index rows = ceil_div(gemm.row_count - row, left);
      tiles[rows - 1](gemm.rows + row * gemm.row_bytes, gemm.row_bytes, gemm.depth,
                      gemm.strip + column * gemm.depth, gemm.sums + row * kStrip + column);
      row += rows;
    }
  }
}

}  // namespace tolka::cpu
