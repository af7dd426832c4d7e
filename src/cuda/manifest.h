// Every kernel, with the parameters that are fixed when it is compiled.
#pragma once

#include <string>
#include <vector>

#include "core/block_fields.h"
#include "core/dtype.h"
#include "cuda/kernels/arguments.h"
#include "cuda/kernels/gemm/group_layout.h"
#include "cuda/runtime/target.h"
#include "ops/attention.h"

namespace tolka::cuda {

// The shared memory that a block gets on every GPU, without asking.
constexpr int kUsualSharedBytes = 48 << 10;

struct Kernel {
  const char* name;  // Of the function, and of its file below kernels/.
  std::vector<std::pair<const char*, int>> parameters;
  int shared_bytes = 0;  // Given at the launch.

  std::string signature() const;
};

// A value as a kernel's parameter.
template <typename T>
int code(T value) {
  return static_cast<int>(value);
}

// The most elements, up to 16 bytes of them, that divide `count`.
int pack_size(DType type, Index count);

struct SmallGemmShape {
  int rows;  // Of a block, at most.
  int inputs;
  int columns;      // Of a warp, or on tensor cores of a block.
  int warps;        // Of a block.
  bool staged;      // The input is float32, and may need a norm.
  bool keeps_norm;  // Its parameters wait in shared memory.
  bool on_tensor_cores;
};

struct SkinnyShape {
  int rows;        // A power of two, up to 64.
  int columns;     // Of a tile: 16 to 128.
  int depth;       // Of a slice.
  int stages;      // Of the ring.
  int norm_width;  // 0 unless the kernel does the norm.
  GroupLayout groups = {};

  // With `groups`, the matrix is described as if a weight were a byte.
  static SkinnyShape of(Index rows, const Tensor& matrix, bool normed, Tier tier, Index multiprocessors,
                        const GroupLayout& groups = {});

  // The warps that share the depth of a slice.
  int depth_warps() const { return kSkinnyThreads / kWarp * 16 / columns; }
  int shared_bytes(int weight_bytes) const;
};

// How hopper_linear divides a layer.
struct LinearShape {
  int rows;    // Of a tile: 64, 128, 192 or 256.
  int splits;  // Of the depth.

  static LinearShape of(Index rows, const Tensor& matrix, Index clusters);
};

struct GemmShape {
  int tile;  // 64 or 128.
  bool input_transposed;
  bool weights_transposed;
  bool aligned;
  bool relu;
};

bool has_tensor_cores(Tier tier, DType type);
bool has_mma(Tier tier, DType type);
int gemm_threads(DType type, const GemmShape& shape, Tier tier);

struct AttentionShape {
  int queries;  // Of a warp.
  bool paged;
  bool new_kv;
  bool biased;
  bool on_tensor_cores = false;
  bool rope = false;
};

namespace kernels {

Kernel activate(DType type, int pack, ops::Activation activation, bool gated);
Kernel align(DType type, const ops::AttentionRule& rule, int heads);
// attention or tensor_attention.
Kernel attention(DType type, const ops::AttentionRule& rule, const AttentionShape& shape);
Kernel beam_attention(DType type, const ops::AttentionRule& rule);
Kernel begin_step();
Kernel copy_rows(DType source, DType target, int pack);
Kernel draw_token();
Kernel embed(DType type, const GroupLayout& groups = {});
Kernel decode_blocks(BlockType blocks);
Kernel pack_groups(DType type, BlockType blocks, const GroupLayout& groups);
Kernel expand_groups(DType type, const GroupLayout& groups);
Kernel dequantize_rows(DType type, DType weights, int pack);
Kernel hopper_linear(DType type, DType weights, DType output, int rows, ops::Activation activation,
                     bool gated);
Kernel linear_epilogue(DType type, DType parts, DType output, int pack, ops::Activation activation,
                       bool gated);
Kernel small_gemm(DType type, DType weights, DType output, const SmallGemmShape& shape,
                  ops::Activation activation, bool gated);
Kernel add_normalized(DType type, Index width);
Kernel normalize(DType type, Index width);
Kernel normalize_wide(DType type, Index width);
Kernel fused_gemm(DType type, bool transposed, ops::Activation activation, bool keeps_both, bool adds);
Kernel pool();
Kernel add_pooled();
Kernel join_vectors(DType type);
Kernel prefill_attention(DType type, const ops::AttentionRule& rule, bool paged);
// tensor_gemm or tiled_gemm.
Kernel gemm(DType type, DType output, const GemmShape& shape, Tier tier);
Kernel quantize_inputs(DType type, Index width, bool normed);
Kernel quantize_rows(DType type, DType weights);
Kernel ssru_scan(DType type);
Kernel apply_rope(DType type, int head_size, int rotary_size, bool norms_last);
Kernel soft_cap(DType type);
Kernel search_step(bool constrained);
Kernel skinny_gemm(DType type, DType weights, DType output, const SkinnyShape& shape,
                   ops::Activation activation, bool gated);
Kernel split_attention(DType type, const ops::AttentionRule& rule, const AttentionShape& shape);
Kernel process_logits();
Kernel store_kv(Index width);
Kernel top_tokens(DType type, int threads);

}  // namespace kernels

// Each kernel of a tier with representative parameters, so that all can be compiled with no GPU.
std::vector<Kernel> manifest(Tier tier);

}  // namespace tolka::cuda
