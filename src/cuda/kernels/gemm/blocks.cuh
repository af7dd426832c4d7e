// A file's blocks of BLOCK_TYPE.
#pragma once

#include "core/block_fields.h"
#include "cuda/kernels/prelude.cuh"

constexpr BlockType kBlockType = static_cast<BlockType>(BLOCK_TYPE);

struct StoredWeight {
  __device__ StoredWeight(const BlocksArguments& a, int row, int column)
      : block(row_of<unsigned char>(a.blocks, row) + column / a.block_weights * a.block_bytes),
        i(column % a.block_weights) {}

  __device__ BlockScale scale() const {
    return scale_of(kBlockType, block, i,
                    [](const unsigned char* bytes) { return widen(*reinterpret_cast<const Half*>(bytes)); });
  }

  const unsigned char* block;
  int i;
};
