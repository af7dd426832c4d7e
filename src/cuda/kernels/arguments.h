// What the host passes to each kernel. Strides are in elements. NVRTC compiles this file too.
#pragma once

#include "cuda/kernels/gemm/group_layout.h"
#include "ops/records.h"

namespace tolka {
namespace cuda {

// The values of the kernels' *_TYPE parameters.
constexpr int kFloat32 = 0;
constexpr int kFloat16 = 1;
constexpr int kBFloat16 = 2;
constexpr int kInt32 = 3;
constexpr int kInt8 = 4;
constexpr int kFloat8 = 5;

// Whether weights of the type have a scale for each output.
constexpr bool is_scaled(int type) {
  return type == kInt8 || type == kFloat8;
}

constexpr int kWarp = 32;
constexpr int kAddPooledThreads = 1024;
constexpr int kDrawThreads = 1024;
constexpr int kProcessLogitsThreads = 512;
constexpr int kMaxAttentionWarps = 16;
constexpr int kAttentionWarps = 4;       // Of a block, where each warp has a task of its own.
constexpr int kSplitAttentionWarps = 8;  // Of a block, at most.
constexpr int kUnsplitKeys = 256;        // Merging splits costs as much as reading this many.

constexpr int kBeamColumns = 8 * kWarp;  // Of a warp of beam_attention.
constexpr int kRopeHeads = 4;            // Of a warp.

constexpr int kPrefillRows = 128;  // The queries of a block, and the keys of a tile.
constexpr int kPrefillThreads = 12 * kWarp;
constexpr int kPrefillStages = 6;

constexpr int kSkinnyThreads = 256;  // That multiply.
constexpr int kSkinnyFetchers = 64;  // Of each factor.
constexpr int kWideNormThreads = 256;

constexpr int kStagedRowGap = 64;  // Bytes, which put neighbouring rows in other banks.

constexpr int kTensorGemmDepth = 64;

// Of one factor in shared memory. Before Turing, a line has 16 spare bytes.
constexpr int tensor_gemm_slice_bytes(int tile, int tier) {
  return tile * (2 * kTensorGemmDepth + (tier < 75 ? 16 : 0));
}

constexpr int align_warps(int heads) {
  return heads < 8 ? heads : 8;
}

// Of split_attention, on one multiprocessor.
constexpr int resident_attention_warps(int head_size) {
  return head_size <= 64 ? 16 : head_size <= 128 ? 12 : 8;
}

struct Rows {
  void* data;  // Null for an optional argument that is absent.
  long long stride;
};

struct NormArguments {
  const float* gain;  // Null if there is no norm.
  const float* bias;
  float epsilon;
  float scale;
  int centered;
};

struct NormalizeArguments {
  Rows input;
  NormArguments norm;
  Rows output;
  Rows wide_output;  // Optional: the same in float32.
  int rows;
};

struct SoftCapArguments {
  Rows values;
  int rows;
  int cols;
  float cap;
  Rows gradient;  // Only for the backward pass.
};

struct CopyRowsArguments {
  Rows source;
  Rows target;
  const int* places;
  int rows;
  int cols;
};

struct EmbedArguments {
  Rows table;
  const float* table_scales;  // If is_scaled().
  Rows position_table;
  const int* tokens;
  const int* positions;
  Rows output;
  float scale;
  int cols;
};

struct QuantizedRowsArguments {
  Rows values;
  Rows rounded;
  float* scales;
  int rows;
  int cols;
};

struct BlocksArguments {
  Rows blocks;  // Bytes, as a file has them.
  Rows target;
  int block_weights;
  int block_bytes;
  int rows;
  int cols;
};

struct QuantizeInputsArguments {
  NormalizeArguments rows;
  float* scales;
};

struct RopeArguments {
  Rows values;
  const int* positions;
  const float* query_gain;
  const float* key_gain;
  const float* frequencies;
  float epsilon;
  int rows;
  int query_heads;
  int all_heads;
  const float* long_frequencies;
  float factor;
};

struct PoolArguments {
  Rows states;
  Rows output;
  const ops::AttentionSpan* spans;
  ops::Pooling pooling;
  int width;
};

struct AddPooledArguments {
  Rows states;
  Rows vectors;
  const ops::AttentionSpan* spans;
  ops::Pooling pooling;
  float weight;
  int standardizes;
  int width;
};

struct JoinVectorsArguments {
  Rows vectors;
  Rows output;
  const ops::Triple* triples;
  int width;
  int parts;
};

struct SsruScanArguments {
  Rows gates;
  Rows states;
  Rows stream;
  const ops::AttentionSpan* spans;
  const int* slots;
  int width;
};

struct ActivateArguments {
  Rows input;
  Rows output;
  int rows;
  int cols;
};

struct GemmArguments {
  Rows input;
  NormArguments norm;
  Rows normalized;
  Rows weights;
  const float* scales;  // If is_scaled().
  const float* bias;
  Rows residual;
  Rows output;
  int rows;
  int inputs;
  int outputs;
};

struct SkinnyGemmArguments {
  GemmArguments gemm;
  float* partials;     // Two tiles of sums for each block.
  unsigned* counters;  // Zeros, one for each warp of the grid.
  int share;           // The slices of a block.
};

// The driver's description of a matrix that Hopper's copy engine moves in boxes, swizzled.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];
};
constexpr int kBoxColumns = 64;

struct FusedTiles {
  static constexpr int kRows = 128;
  static constexpr int kColumns = 256;
  static constexpr int kBoxRows = 64;   // Of the factors.
  static constexpr int kWarpRows = 16;  // And so of the other matrices' boxes.
  static constexpr int kWarps = kRows / kWarpRows;
  static constexpr int kThreads = (kWarps + 4) * kWarp;
  static constexpr int kStages = 3;
  static constexpr int kStageBytes = (kRows + kColumns) * 2 * kBoxColumns;
  static constexpr int kSpareBytes = 3072;  // For barriers and alignment.
  // With the outputs, and each warp's biases.
  static constexpr int kSharedBytes =
      kStages * kStageBytes + (2 * kRows + 4 * kWarps) * kColumns + kSpareBytes;
};

struct FusedGemmArguments {
  TensorMap left;
  TensorMap right;
  TensorMap output;
  TensorMap other;    // The activated output, or the values at which the activation's derivative is taken.
  const float* bias;  // A valid address, even if there are no biases.
  Rows left_sums;     // Optional: a row for each box of rows.
  Rows wide_output;   // The output, if it is float32 and is added to.
  int biases;
  int rows;
  int inputs;
  int outputs;
};

struct LinearTiles {
  static constexpr int kWarps = 8;  // That multiply.
  static constexpr int kThreads = (kWarps + 4) * kWarp;
  static constexpr int kColumns = 16 * kWarps;
  static constexpr int kBoxRows = 64;  // Of a 16-bit output.

  // Of a slice.
  static constexpr int depth(int weight_type) { return weight_type == kFloat8 ? 128 : 64; }
  static constexpr int weight_bytes(int weight_type) { return kColumns * (weight_type == kInt8 ? 64 : 128); }
};

struct HopperLinearArguments {
  TensorMap weights;  // [strips, 2, 8, inputs].
  TensorMap input;
  TensorMap output;  // Unless it is float32.
  GemmArguments gemm;
  const float* input_scales;  // For FP8.
  int splits;                 // Each has its own rows of the output, one after the other.
  int adds;                   // 1 to add to a float32 output.
};

constexpr int kMaxSplits = 8;

struct LinearEpilogueArguments {
  GemmArguments gemm;         // Its scales are optional.
  Rows parts;                 // [splits * rows, the weights' outputs].
  const float* input_scales;  // Optional.
  int splits;
};

struct AttentionArguments {
  Rows queries;
  Rows kv;
  Rows new_kv;
  Rows output;
  const ops::AttentionSpan* spans;
  const int* slots;
  const float* bias;
  const int* buckets;
  int reach;
  int span_count;
  int causal;
  int window;
  float scale;
  int task_warps;  // If more than 1, a block has one task.
  float cap;
};

struct SplitAttentionArguments {
  AttentionArguments attention;
  float* partials;     // [tasks + wave, a task's heads, head size + 4].
  unsigned* counters;  // `wave` zeros.
  int wave;            // The blocks that run at once.
  RopeArguments rope;  // With ROPE.
};

struct TopTokensArguments {
  Rows logits;  // Overwritten.
  int vocabulary;
  int padded_vocabulary;
  const int* banned;
  int banned_count;
  const int* row_bans;
  int renormalize;
  int count;
  ops::Candidate* candidates;
  const int* wanted_tokens;  // Optional, with wanted_scores.
  float* wanted_scores;
  const ops::Draw* draws;  // Optional. The rows that sample are left to draw_token.
  int is_final;            // 1 if the logits are the scores themselves, with the bans applied.
  float* partials;         // For each block, a pair for its softmax and one for each candidate.
  unsigned* counters;      // A zero for each row that has several blocks.
};

struct ProcessLogitsArguments {
  Rows logits[ops::kMaxMembers];  // The first is overwritten.
  float weights[ops::kMaxMembers];
  int members;
  Rows scores;
  ops::LogitsContext context;
  const ops::ProcessedRow* rows;
  const int* row_bans;
  ops::PhraseProgress* progress;
};

struct BeginStepArguments {
  const ops::StepRow* rows;
  const int* positions;
  const ops::BeamSlot* beam_slots;
  Rows slot_table;
  int* slot_tokens;
  int* tokens;
  int count;
};

struct SearchStepArguments {
  const ops::StepRequest* requests;
  const ops::Candidate* candidates;
  ops::BeamSlot* beam_slots;
  Rows slot_table;
  ops::Choice* choices;
  int per_row;
  const ops::PhraseProgress* progress;
};

}  // namespace cuda
}  // namespace tolka
