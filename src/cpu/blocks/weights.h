// Loads matrices of blocks into the layout of blocks/gemm.h, and reads their rows back.
#pragma once

#include "core/thread_pool.h"
#include "ops/weights.h"

namespace tolka::cpu {

// Whether all the stacked matrices are in blocks, and meet at the edges of strips. So does int8 that is to
// keep its format, since packing would round it again.
bool stays_in_blocks(const ops::WeightsSource& source);
Index block_bytes(const std::vector<ops::WeightsSource>& sources);
// Fills in the targets but for their biases. F8 becomes Q8_0, whose rounding is a fifth of its own.
void load_blocks(ThreadPool& pool, const std::vector<ops::WeightsSource>& sources);

const ops::BlockPart& part_with(const ops::Weights& weights, Index output);
void unpack_blocks(const ops::Weights& weights, Index output, float* values);
void copy_blocks(const ops::BlockPart& source, Index source_row, const ops::BlockPart& target,
                 Index target_row);

}  // namespace tolka::cpu
