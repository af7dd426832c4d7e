// What the two general GEMMs share. A block computes TILE x TILE outputs, from slices of both factors that
// pass through shared memory. With ALIGNED, every matrix starts on 16 bytes and has rows in whole eights.
#pragma once

#include "cuda/kernels/activations.cuh"

using T = Element<TYPE>;
using Output = Element<OUTPUT_TYPE>;

// A block's first output. Blocks go down a band of rows before they go across, so that those which run
// together find both factors in L2.
struct Corner {
  int row;
  int column;

  __device__ explicit Corner(const GemmArguments& a) {
    constexpr int kBand = 16;
    const int band_blocks = kBand * ((a.outputs + TILE - 1) / TILE);
    const int top = blockIdx.x / band_blocks * kBand;
    const int height = min(kBand, (a.rows + TILE - 1) / TILE - top);
    row = (top + blockIdx.x % band_blocks % height) * TILE;
    column = blockIdx.x % band_blocks / height * TILE;
  }
};

// TILE rows of a factor, in slices of kDepth. A slice is read as it is stored, in lines of chunks of kCount
// elements, with neighbouring threads on neighbouring chunks.
template <bool kTransposed, int kDepth, int kCount, int kThreads>
struct GemmOperand {
  static constexpr int kLines = kTransposed ? kDepth : TILE;
  static constexpr int kChunks = (kTransposed ? TILE : kDepth) / kCount;  // Of a line.
  static constexpr int kEach = kLines * kChunks / kThreads;               // Chunks of a thread.

  Rows matrix;
  int first;  // Of the rows.
  int rows;
  int depth;
  Pack<T, kCount> held[kEach];

  __device__ GemmOperand(const Rows& whole, int first_row, int row_count, int inputs)
      : matrix(whole), first(first_row), rows(row_count), depth(inputs) {}

  // Where this thread's chunk i lies in the slice.
  __device__ static int line(int i) { return threadIdx.x / kChunks + i * (kThreads / kChunks); }
  __device__ static int index() { return threadIdx.x % kChunks; }

  // For the slice from depth `k` on: the chunk's address, and how many elements the matrix has from there.
  __device__ const T* source(int i, int k) const {
    return row_of<T>(matrix, (kTransposed ? k : first) + line(i)) + (kTransposed ? first : k) +
           index() * kCount;
  }
  __device__ int present(int i, int k) const {
    const int lines = kTransposed ? depth - k : rows - first;
    return line(i) < lines ? (kTransposed ? rows - first : depth - k) - index() * kCount : 0;
  }

  // Into `held`, with zeros beyond the matrix.
  __device__ void read(int k) {
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      held[i] = {};
      if (ALIGNED) {
        if (present(i, k) > 0) held[i] = load_pack<kCount>(source(i, k));
        continue;
      }
#pragma unroll
      for (int j = 0; j < kCount; ++j) {
        if (j < present(i, k)) held[i].at[j] = source(i, k)[j];
      }
    }
  }
};

// Turns kCount neighbouring sums into outputs.
template <int kCount>
__device__ inline void finish(const GemmArguments& a, int row, int column, const Pack<float, kCount>& sums) {
  constexpr int kStep = ALIGNED ? kCount : 1;
#pragma unroll
  for (int first = 0; first < kCount; first += kStep) {
    const int place = column + first;
    if (row >= a.rows || place >= a.outputs) return;
    Pack<float, kStep> values = {};
    Pack<float, kStep> residual = {};
    if (a.bias != nullptr) values = load_pack<kStep>(a.bias + place);
    if (a.residual.data != nullptr)
      residual = convert<float>(load_pack<kStep>(row_of<Output>(a.residual, row) + place));
#pragma unroll
    for (int i = 0; i < kStep; ++i)
      values.at[i] = activated<ACTIVATION>(sums.at[first + i] + values.at[i]) + residual.at[i];
    store_pack(convert<Output>(values), row_of<Output>(a.output, row) + place);
  }
}
