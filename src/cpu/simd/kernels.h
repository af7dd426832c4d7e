// Float kernels, written once with Highway and dispatched at run time. Each works on one thread's share.
#pragma once

#include "cpu/packing.h"
#include "cpu/stored_weights.h"
#include "ops/attention.h"
#include "ops/norm.h"

namespace tolka::cpu::simd {

// The widest vector, in floats. Scratch rows are padded to a multiple.
constexpr Index kMaxLanes = 16;

// rows.cc

// The instruction set that the float kernels run with.
struct Target {
  Index lanes;
  bool converts_halves;  // Whether it has instructions for float16.
};
Target target();

struct Moments {
  float mean;
  float inverse_deviation;
};
void soft_cap(float* values, Index count, float cap);
Moments normalize_row(const float* input, Index width, const ops::Norm& norm, float* output);
// `type` is float32 or float16, in which too large a value becomes infinite.
void store_row(const float* input, Index width, DType type, void* output);

// Writes a row as blocks/gemm.h lays it out. A value that is not finite gives a sum that is not a number.
void quantize_groups(const float* input, Index width, int8_t* row);

// One step of ops::SsruScan.
void ssru_scan_row(const float* gates, Index width, float* state, float* stream);

struct SoftmaxPart {
  float largest;
  float sum;  // Of exp(value - largest).
};
// `count` is a multiple of kMaxLanes. Values of minus infinity count for nothing.
SoftmaxPart softmax_part(const float* values, Index count);
// The first index in [first, count) whose value exceeds `bar`, or `count`, which is a multiple of kMaxLanes.
Index find_above(const float* values, Index first, Index count, float bar);

// gemm.cc

// Float rows times one strip of weights.
struct FloatGemm {
  const float* rows;
  Index row_stride;
  Index row_count;
  Index depth;
  const float* strip;
  float* sums;  // [row_count, kStrip].
};
void multiply(const FloatGemm& gemm);

// Turns one strip's sums into outputs. Every pointer is at the strip's first row and column.
struct StripEpilogue {
  const void* sums;         // [rows, kStrip]: int32 if there are scales, else float.
  const float* row_scales;  // Optional, as a pair.
  const float* column_scales;
  const float* bias;
  ops::Activation activation;
  const float* residual;  // Optional.
  Index residual_stride;
  float* output;
  Index output_stride;
  Index rows;
  Index columns;  // At most kStrip.
};
void finish_strip(const StripEpilogue& epilogue);

// stored_gemm.cc

// Float rows times the weights of at most a strip of outputs, as they are stored.
struct StoredGemm {
  const float* rows;
  Index row_stride;
  Index row_count;
  Index depth;  // A multiple of kStoredStep.
  DType type;
  const void* weights;  // [outputs, depth].
  Index weight_stride;
  Index outputs;
  float* sums;  // [row_count, outputs], with a stride of kStrip.
};
void multiply(const StoredGemm& gemm);

// attention.cc

// Room for one thread's work on one query.
struct AttentionScratch {
  const void** keys;  // [keys, padded].
  float* scores;      // [heads, keys, padded].
};
void attend(const ops::Attention& op, const ops::AttentionSpan& span, int query,
            const AttentionScratch& scratch);

}  // namespace tolka::cpu::simd
