// The kernels of training, as manifest.h has those of decoding.
#pragma once

#include "cuda/manifest.h"

namespace tolka::cuda {

enum class FlashPass { kForward, kQueries, kKeys, kBothSides };

// In the gradient of a relative bias, each thread has a sum for each in shared memory.
constexpr int kMostFlashBuckets = 32;

struct FlashShape {
  int warps;   // Of a block. Each holds 16 rows.
  int step;    // Rows of a streamed tile.
  int blocks;  // That should fit on a multiprocessor at once, which bounds their registers.
  bool paged = false;

  static FlashShape of(FlashPass pass, int head_size, bool short_spans);
};

int add_dropout_norm_backward_threads(Index width);

namespace kernels {

Kernel activate_backward(DType type, int pack, ops::Activation activation, bool gated);
Kernel adam_step(DType type);
Kernel align_backward(DType type);
Kernel attention_backward(DType type, const ops::AttentionRule& rule, bool of_keys, bool dropped);
Kernel cross_entropy(DType type, int threads, bool smoothed);
Kernel drop(DType type);
Kernel dropped_attention(DType type, const ops::AttentionRule& rule);
Kernel embed_backward(int pack);
Kernel flash(FlashPass pass, DType type, const ops::AttentionRule& rule, const FlashShape& shape);
Kernel add_dropout_norm(DType type, Index width);
Kernel add_dropout_norm_backward(DType type, DType gradient_type, Index width, bool normed);
Kernel merge_repeats(int pack);
Kernel muon(DType type);
Kernel rope_backward(DType type, int head_size, int rotary_size, bool norms_last);
Kernel ssru_scan_backward(DType type);
Kernel round_to_float8(DType type, bool rounds);
Kernel round_weights(DType type, bool rounds);
Kernel sum_parts();
Kernel sum_squares();
Kernel weight_gradients(DType type);

}  // namespace kernels

std::vector<Kernel> training_manifest(Tier tier);

}  // namespace tolka::cuda
