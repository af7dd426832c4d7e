// The kernels of flash attention. Each works on one thread's share.
#pragma once

#include "cpu/simd/kernels.h"

namespace tolka::cpu::simd {

constexpr Index kKeyStrip = 64;
constexpr Index kKeyBlock = 4 * kKeyStrip;
constexpr Index kScoreStride = kKeyBlock + kMaxLanes;  // No power of two, which would crowd a few sets of L1.

// Some of a span's queries, with some members of the groups of some key heads. Each query sees at least one
// key.
struct FlashTask {
  const ops::AttentionSpan* span;
  Index first_query;
  Index queries;
  Index first_kv_head;
  Index kv_heads;
  Index first_member;
  Index members;

  Index rows() const { return queries * kv_heads * members; }
};

// The blocks [first, last) of which any query sees a key.
inline std::pair<Index, Index> key_blocks(const ops::AttentionRule& rule, const FlashTask& task) {
  const auto position = static_cast<int>(task.span->keys - task.span->queries + task.first_query);
  const auto last_position = static_cast<int>(position + task.queries - 1);
  return {ops::visible_keys(rule, *task.span, position).first / kKeyBlock,
          ceil_div(ops::visible_keys(rule, *task.span, last_position).second, kKeyBlock)};
}

// Of one row's result for one block.
inline Index partial_floats(const ops::AttentionRule& rule) {
  return round_up(rule.head_size, kMaxLanes) + kMaxLanes;
}
inline Index flash_scratch_floats(const ops::AttentionRule& rule, Index rows) {
  return (kKeyStrip + 3 * rows) * partial_floats(rule) + rows * kScoreStride;
}

void attend(const ops::Attention& op, const FlashTask& task, float* scratch);

// The same bits in two steps, so that threads can share the blocks. The first writes [rows, partial_floats],
// and the second reads that of each of the task's blocks.
void attend_block(const ops::Attention& op, const FlashTask& task, Index block, float* partials,
                  float* scratch);
void merge_blocks(const ops::Attention& op, const FlashTask& task, const float* partials, float* scratch);

}  // namespace tolka::cpu::simd
