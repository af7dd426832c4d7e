// What the host passes to the kernels of training. NVRTC compiles this file too.
#pragma once

#include "cuda/kernels/arguments.h"
#include "ops/dropout_rules.h"
#include "ops/training/optimizer_rules.h"

namespace tolka {
namespace cuda {

struct DropArguments {
  Rows values;
  ops::DropoutRule dropout;
  int cols;
};

struct AddDropoutNormArguments {
  Rows stream;
  Rows branch;
  ops::DropoutRule dropout;
  NormArguments norm;
  Rows sum;
  Rows output;
  NormArguments stream_norm;
  float* moments;
  int rows;
};

struct AddDropoutNormBackwardArguments {
  Rows sum;
  const float* moments;
  ops::DropoutRule dropout;
  NormArguments norm;
  Rows output_gradient;
  Rows wide_output_gradient;
  Rows sum_gradient;
  Rows stream_gradient;
  Rows branch_gradient;
  float* parts;  // [blocks, 3, width].
  int rows;
};

struct ActivateBackwardArguments {
  Rows input;
  Rows output_gradient;
  Rows input_gradient;
  Rows parts;  // Optional: [slices, the input's columns].
  int slices;
  int rows;
  int cols;
};

struct WeightGradient {
  TensorMap left;
  TensorMap right;
  Rows output;
  int rows;
  int cols;
};

struct WeightGradientsArguments {
  static constexpr int kStages = 4;
  static constexpr int kMost = 12;  // A kernel's arguments have 4 KB.

  WeightGradient gemms[kMost];
  int count;
  int depth;
};

struct PartialSums {
  Rows parts;  // [count, cols].
  float* target;
  int count;
  int cols;
};

struct SumPartsArguments {
  static constexpr int kMost = 48;

  PartialSums sums[kMost];
};

struct CrossEntropyArguments {
  Rows logits;
  const int* labels;
  const float* weights;
  float* losses;
  int classes;
  int cols;
  float smoothing;
  float gradient_scale;
};

struct EmbedBackwardArguments {
  Rows output_gradient;
  const int* indices;
  Rows table_gradient;
  // From merge_repeats, for each row: -1, or twice its index, plus 1 if its gradient is in `merged`.
  int* entries;
  Rows merged;
  float scale;
  int frozen;
  int rows;
  int cols;
};

struct SumSquaresArguments {
  const float* values;
  float* parts;
  long long count;
};

struct AdamStepArguments {
  ops::AdamRule rule;
  float* gradients;
  float* weights;
  float* first_moments;
  float* second_moments;
  float* average;
  void* narrow_weights;
  long long count;
};

enum class MuonPass { kLookAhead, kMeasure, kGather, kCombine, kScatter };

struct MuonArguments {
  static constexpr int kThreads = 256;

  MuonPass pass;
  float* buffer;
  const long long* offsets;
  float* parts;         // Each warp's sum of squares. For kLookAhead, the momenta.
  void* stack;          // The matrices in the activation type. For kCombine, their Gram matrices,
  const void* squares;  // and the squares of those.
  long long size;       // Of one matrix.
  unsigned side;        // Of a Gram matrix.
  float scale;
};

struct RoundToFloat8Arguments {
  static constexpr int kThreads = 256;
  static constexpr int kSide = 128;  // Of a tile.

  Rows input;
  Rows output;
  Rows transpose;
  float* tops;
  float* scale;
  int top_count;
  int rows;
  int cols;
};

constexpr int kRoundingBlocks = 256;

struct RoundWeightsArguments {
  float* weights;
  float* errors;
  void* narrow_weights;
  float* tops;  // One for each block.
  long long count;
  int levels;
};

struct RopeBackwardArguments {
  RopeArguments forward;
  Rows gradient;
  Rows gain_parts;  // With gains: float32 [warps, 2 * head size].
};

struct SsruScanBackwardArguments {
  Rows gates;
  Rows output_gradient;
  Rows gates_gradient;
  Rows states;  // Room for the state after each row.
  const ops::AttentionSpan* spans;
  int width;
};

struct AlignBackwardArguments {
  AttentionArguments forward;
  Rows query_gradient;
  Rows kv_gradient;
  const int* starts;
  const int* links;
  float* losses;
  float gradient_scale;
  int head_size;
};

// For attention with no cache, and for its gradient.
struct PackedAttentionArguments {
  AttentionArguments forward;
  Rows output_gradient;
  Rows query_gradient;
  Rows kv_gradient;
  Rows bias_parts;   // Optional: zeroed [rows, buckets * heads].
  Rows query_sums;   // For sentence_attention_backward: float32 [rows, heads * 64].
  float* log_sums;   // Optional: [heads, rows], of each query's exponentials, in base 2.
  float* logsumexp;  // [heads, rows, 2]: that again, and the query's output times the output's gradient.
  int rows;
  int shares;  // The blocks, or warps, that share one head of one span.
  ops::DropoutRule dropout;
};

}  // namespace cuda
}  // namespace tolka
