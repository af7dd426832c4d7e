#pragma once

#include <algorithm>

#include "cpu/backend.h"
#include "ops/linear.h"

namespace tolka::cpu {

// A GEMM whose input has been normalised and, for quantised weights, rounded to int8. Linear and output
// layers divide it into tiles, each a block of rows by a group of strips.
class Gemm {
 public:
  struct Tile {
    Index first_row;
    Index rows;
    Index group;
    int thread;
  };

  Gemm(CpuBackend& backend, const Tensor& input, const ops::Weights& weights, const ops::Prologue& prologue,
       Index strips_per_group);

  Index groups() const { return groups_; }
  Index block_rows() const { return block_rows_; }

  // Calls body(tile) for every tile, on the pool's threads.
  template <typename Body>
  void for_each_tile(const Body& body) const {
    backend_.pool().run(blocks_ * groups_, grain_, [&](Index first, Index last, int thread) {
      for (Index index = first; index < last; ++index) {
        const Index first_row = (by_rows_ ? index / groups_ : index % blocks_) * block_rows_;
        body(Tile{first_row, std::min(block_rows_, rows_.rows - first_row),
                  by_rows_ ? index % groups_ : index / blocks_, thread});
      }
    });
  }

  // Computes the tile's rows of one strip. `output` points at the first of them, at the strip's first column.
  void compute(const Tile& tile, Index strip, ops::Activation activation, const Tensor& residual,
               float* output, Index output_stride) const;

 private:
  void quantize(const Tensor& input, const ops::Prologue& prologue);

  CpuBackend& backend_;
  const ops::Weights& weights_;
  Tensor rows_;          // float32, or quantised rows.
  Tensor scales_;        // Of quantised rows.
  Tensor sums_;          // A block of rows by a strip, for each thread.
  Tensor outlier_rows_;  // The weights' outlier channels, which are 0 in the quantised rows.
  Tensor outlier_sums_;
  Index groups_;
  bool by_rows_;
  Index blocks_;
  Index block_rows_;
  Index grain_;
};

}  // namespace tolka::cpu
