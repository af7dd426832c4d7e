#include "cuda/manifest.h"

#include <numeric>
#include "cuda/training_manifest.h"

#include "cuda/kernels/arguments.h"

namespace tolka::cuda {
namespace {

static_assert(kFloat32 == static_cast<int>(DType::kFloat32) &&
              kFloat16 == static_cast<int>(DType::kFloat16) &&
              kBFloat16 == static_cast<int>(DType::kBFloat16) && kInt32 == static_cast<int>(DType::kInt32) &&
              kInt8 == static_cast<int>(DType::kInt8) && kFloat8 == static_cast<int>(DType::kFloat8));

// Ampere's least is 99 KB of shared memory. An odd matrix cannot be copied in the background.
int gemm_stages(const GemmShape& shape, Tier tier) {
  if (tier < Tier::kAmpere || !shape.aligned) return 1;
  return shape.tile == 128 ? 3 : 4;
}

Kernel in_groups(Kernel kernel, const GroupLayout& groups) {
  if (groups.bits == 0) return kernel;
  kernel.parameters.insert(
      kernel.parameters.end(),
      {{"BITS", groups.bits}, {"GROUP", groups.group}, {"OFFSETS", code(groups.has_offsets)}});
  return kernel;
}

}  // namespace

std::string Kernel::signature() const {
  std::string text = name;
  for (const auto& [parameter, value] : parameters)
    text.append(" ").append(parameter).append("=").append(std::to_string(value));
  return text;
}

int SkinnyShape::shared_bytes(int weight_bytes) const {
  const int input_slices = norm_width > 0 ? (norm_width + depth - 1) / depth : stages;
  const int line_bytes = groups.bits > 0 ? groups.line_bytes(depth) : weight_bytes * depth;
  return stages * columns * line_bytes + input_slices * rows * 2 * depth +
         (depth_warps() - 1) * columns * std::max(rows, 8) * 4;
}

int pack_size(DType type, Index count) {
  return static_cast<int>(std::gcd(16 / size_of(type), count));
}

bool has_tensor_cores(Tier tier, DType type) {
  return type != DType::kFloat32 && tier >= (type == DType::kBFloat16 ? Tier::kAmpere : Tier::kVolta);
}

bool has_mma(Tier tier, DType type) {
  return tier >= Tier::kTuring && has_tensor_cores(tier, type);
}

// A warp has registers for 64 x 64 sums only if it need not hold the next slice too.
int gemm_threads(DType type, const GemmShape& shape, Tier tier) {
  return !has_tensor_cores(tier, type) || (shape.tile == 128 && gemm_stages(shape, tier) == 1) ? 256 : 128;
}

namespace kernels {

Kernel activate(DType type, int pack, ops::Activation activation, bool gated) {
  return {"activate",
          {{"TYPE", code(type)}, {"PACK", pack}, {"ACTIVATION", code(activation)}, {"GATED", code(gated)}}};
}

Kernel align(DType type, const ops::AttentionRule& rule, int heads) {
  return {"align",
          {{"TYPE", code(type)},
           {"HEADS", heads},
           {"GROUP", rule.heads / rule.kv_heads},
           {"HEAD_SIZE", rule.head_size},
           {"PACK", pack_size(type, rule.head_size)}}};
}

Kernel attention(DType type, const ops::AttentionRule& rule, const AttentionShape& shape) {
  return {shape.on_tensor_cores ? "tensor_attention" : "attention",
          {{"TYPE", code(type)},
           {"HEADS", rule.heads},
           {"KV_HEADS", rule.kv_heads},
           {"HEAD_SIZE", rule.head_size},
           {"PACK", pack_size(type, rule.head_size)},
           {"QUERIES", shape.queries},
           {"PAGED", code(shape.paged)},
           {"NEW_KV", code(shape.new_kv)},
           {"BIASED", code(shape.biased)},
           {"CAPPED", code(rule.cap != 0)},
           {"ROPE", code(shape.rope)}}};
}

Kernel beam_attention(DType type, const ops::AttentionRule& rule) {
  return {"beam_attention",
          {{"TYPE", code(type)},
           {"HEADS", rule.heads},
           {"HEAD_SIZE", rule.head_size},
           {"BIASED", code(static_cast<bool>(rule.bias))}}};
}

Kernel begin_step() {
  return {"begin_step", {}};
}

Kernel copy_rows(DType source, DType target, int pack) {
  return {"copy_rows", {{"SOURCE_TYPE", code(source)}, {"TARGET_TYPE", code(target)}, {"PACK", pack}}};
}

Kernel draw_token() {
  return {"draw_token", {}};
}

Kernel embed(DType type, const GroupLayout& groups) {
  return in_groups({"embed", {{"TYPE", code(type)}}}, groups);
}

Kernel decode_blocks(BlockType blocks) {
  return {"decode_blocks", {{"BLOCK_TYPE", code(blocks)}}};
}

Kernel pack_groups(DType type, BlockType blocks, const GroupLayout& groups) {
  return in_groups({"pack_groups", {{"TYPE", code(type)}, {"BLOCK_TYPE", code(blocks)}}}, groups);
}

Kernel expand_groups(DType type, const GroupLayout& groups) {
  return in_groups({"expand_groups", {{"TYPE", code(type)}}}, groups);
}

Kernel dequantize_rows(DType type, DType weights, int pack) {
  return {"dequantize_rows", {{"TYPE", code(type)}, {"WEIGHT_TYPE", code(weights)}, {"PACK", pack}}};
}

Kernel hopper_linear(DType type, DType weights, DType output, int rows, ops::Activation activation,
                     bool gated) {
  constexpr int kRoom = 227 << 10;
  constexpr int kSpareBytes = 2048;  // For barriers and alignment.
  const int box_bytes =
      output == DType::kFloat32 ? 0 : 2 * LinearTiles::kBoxRows * LinearTiles::kColumns * (gated ? 1 : 2);
  const int stage_bytes = LinearTiles::weight_bytes(code(weights)) + 128 * rows;
  const int stages = (kRoom - kSpareBytes - box_bytes) / stage_bytes;
  return {"hopper_linear",
          {{"TYPE", code(type)},
           {"WEIGHT_TYPE", code(weights)},
           {"OUTPUT_TYPE", code(output)},
           {"ROWS", rows},
           {"STAGES", stages},
           {"ACTIVATION", code(activation)},
           {"GATED", code(gated)}},
          stages * stage_bytes + box_bytes + kSpareBytes};
}

Kernel linear_epilogue(DType type, DType parts, DType output, int pack, ops::Activation activation,
                       bool gated) {
  Kernel kernel{"linear_epilogue", activate(type, pack, activation, gated).parameters};
  kernel.parameters.insert(kernel.parameters.end(),
                           {{"PART_TYPE", code(parts)}, {"OUTPUT_TYPE", code(output)}});
  return kernel;
}

Kernel small_gemm(DType type, DType weights, DType output, const SmallGemmShape& shape,
                  ops::Activation activation, bool gated) {
  return {shape.on_tensor_cores ? "small_tensor_gemm" : "small_gemm",
          {{"TYPE", code(type)},
           {"WEIGHT_TYPE", code(weights)},
           {"OUTPUT_TYPE", code(output)},
           {"ROWS", shape.rows},
           {"INPUTS", shape.inputs},
           {"COLUMNS", shape.columns},
           {"WARPS", shape.warps},
           {"STAGED", code(shape.staged)},
           {"KEEPS_NORM", code(shape.keeps_norm)},
           {"ACTIVATION", code(activation)},
           {"GATED", code(gated)}}};
}

Kernel fused_gemm(DType type, bool transposed, ops::Activation activation, bool keeps_both, bool adds) {
  return {"fused_gemm",
          {{"TYPE", code(type)},
           {"TRANSPOSED", code(transposed)},
           {"ACTIVATION", code(activation)},
           {"KEEPS_BOTH", code(keeps_both)},
           {"ADDS", code(adds)}},
          FusedTiles::kSharedBytes};
}

Kernel normalize(DType type, Index width) {
  return {"normalize", {{"TYPE", code(type)}, {"WIDTH", code(width)}}};
}

Kernel add_normalized(DType type, Index width) {
  return {"add_normalized", normalize(type, width).parameters};
}

Kernel normalize_wide(DType type, Index width) {
  return {"normalize_wide", normalize(type, width).parameters};
}

Kernel add_pooled() {
  return {"add_pooled", {}};
}

Kernel join_vectors(DType type) {
  return {"join_vectors", {{"TYPE", code(type)}}};
}

Kernel pool() {
  return {"pool", {}};
}

Kernel prefill_attention(DType type, const ops::AttentionRule& rule, bool paged) {
  constexpr int kSpareBytes = 2048;  // For barriers and alignment.
  return {"prefill_attention",
          {{"TYPE", code(type)},
           {"HEADS", rule.heads},
           {"KV_HEADS", rule.kv_heads},
           {"HEAD_SIZE", rule.head_size},
           {"WARPS", kPrefillRows / 16},
           {"STEP", kPrefillRows},
           {"PAGED", code(paged)}},
          kPrefillStages * kPrefillRows * rule.head_size * 2 + kSpareBytes};
}

Kernel gemm(DType type, DType output, const GemmShape& shape, Tier tier) {
  Kernel kernel{"tiled_gemm",
                {{"TYPE", code(type)},
                 {"OUTPUT_TYPE", code(output)},
                 {"TILE", shape.tile},
                 {"INPUT_TRANSPOSED", code(shape.input_transposed)},
                 {"WEIGHTS_TRANSPOSED", code(shape.weights_transposed)},
                 {"ALIGNED", code(shape.aligned)},
                 {"ACTIVATION", code(shape.relu ? ops::Activation::kRelu : ops::Activation::kNone)}}};
  if (!has_tensor_cores(tier, type)) return kernel;
  const int stages = gemm_stages(shape, tier);
  kernel.name = "tensor_gemm";
  kernel.parameters.insert(kernel.parameters.end(),
                           {{"STAGES", stages}, {"WARPS", gemm_threads(type, shape, tier) / kWarp}});
  kernel.shared_bytes = stages * 2 * tensor_gemm_slice_bytes(shape.tile, code(tier));
  return kernel;
}

Kernel quantize_inputs(DType type, Index width, bool normed) {
  return {"quantize_inputs", {{"TYPE", code(type)}, {"WIDTH", code(width)}, {"NORMED", code(normed)}}};
}

Kernel quantize_rows(DType type, DType weights) {
  return {"quantize_rows", {{"TYPE", code(type)}, {"WEIGHT_TYPE", code(weights)}}};
}

Kernel ssru_scan(DType type) {
  return {"ssru_scan", {{"TYPE", code(type)}}};
}

Kernel apply_rope(DType type, int head_size, int rotary_size, bool norms_last) {
  return {"apply_rope",
          {{"TYPE", code(type)},
           {"HEAD_SIZE", head_size},
           {"ROTARY_SIZE", rotary_size},
           {"NORMS_LAST", code(norms_last)}}};
}

Kernel soft_cap(DType type) {
  return {"soft_cap", {{"TYPE", code(type)}}};
}

Kernel skinny_gemm(DType type, DType weights, DType output, const SkinnyShape& shape,
                   ops::Activation activation, bool gated) {
  const Kernel kernel{"skinny_gemm",
                      {{"TYPE", code(type)},
                       {"WEIGHT_TYPE", code(weights)},
                       {"OUTPUT_TYPE", code(output)},
                       {"ROWS", shape.rows},
                       {"COLUMNS", shape.columns},
                       {"DEPTH", shape.depth},
                       {"STAGES", shape.stages},
                       {"NORM_WIDTH", shape.norm_width},
                       {"ACTIVATION", code(activation)},
                       {"GATED", code(gated)}},
                      shape.shared_bytes(static_cast<int>(size_of(weights)))};
  return in_groups(kernel, shape.groups);
}

Kernel split_attention(DType type, const ops::AttentionRule& rule, const AttentionShape& shape) {
  return {"split_attention", attention(type, rule, shape).parameters};
}

Kernel process_logits() {
  return {"process_logits", {}};
}

Kernel store_kv(Index width) {
  return {"store_kv", {{"WIDTH", code(width)}}};
}

Kernel search_step(bool constrained) {
  return {"search_step", {{"CONSTRAINED", code(constrained)}}};
}

Kernel top_tokens(DType type, int threads) {
  return {"top_tokens", {{"TYPE", code(type)}, {"THREADS", threads}}};
}

}  // namespace kernels

std::vector<Kernel> manifest(Tier tier) {
  using ops::Activation;
  ops::AttentionRule usual;
  usual.heads = usual.kv_heads = 8;
  usual.head_size = 64;
  ops::AttentionRule odd;
  odd.heads = 6;
  odd.kv_heads = 2;
  odd.head_size = 37;
  ops::AttentionRule grouped;
  grouped.heads = 32;
  grouped.kv_heads = 8;
  grouped.head_size = 128;
  const ops::AttentionRule gemma{8, 2, 256, 1, true, 0, {}, 50};
  std::vector<Kernel> all{kernels::begin_step(),
                          kernels::search_step(true),
                          kernels::draw_token(),
                          kernels::copy_rows(DType::kInt32, DType::kInt32, 1),
                          kernels::process_logits(),
                          kernels::pool(),
                          kernels::add_pooled(),
                          kernels::join_vectors(DType::kFloat16),
                          kernels::add_normalized(DType::kBFloat16, 1152),
                          kernels::beam_attention(DType::kFloat16, usual),
                          kernels::align(DType::kFloat16, usual, 8),
                          kernels::embed(DType::kInt8),
                          kernels::decode_blocks(BlockType::kQ5K),
                          kernels::dequantize_rows(DType::kBFloat16, DType::kInt8, 8),
                          kernels::quantize_rows(DType::kBFloat16, DType::kInt8),
                          kernels::linear_epilogue(DType::kBFloat16, DType::kFloat32, DType::kBFloat16, 4,
                                                   Activation::kSwish, true),
                          kernels::ssru_scan(DType::kFloat16),
                          kernels::apply_rope(DType::kBFloat16, 128, 96, true),
                          kernels::soft_cap(DType::kFloat16),
                          kernels::attention(DType::kFloat32, gemma, {4, true, true, false}),
                          kernels::normalize_wide(DType::kBFloat16, 2560),
                          kernels::store_kv(2048)};
  for (const DType type : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    const bool mma = has_mma(tier, type);
    all.insert(
        all.end(),
        {kernels::activate(type, pack_size(type, 2048), Activation::kGelu, true),
         kernels::attention(type, usual, {1, true, true, true}),
         kernels::attention(type, odd, {4, false, false, false}),
         kernels::copy_rows(DType::kFloat32, type, 4), kernels::embed(type),
         kernels::small_gemm(type, type, type, {4, 512, mma ? 16 : 2, 8, true, true, mma}, Activation::kSwish,
                             true),
         kernels::small_gemm(type, type == DType::kFloat16 ? DType::kInt8 : type, DType::kFloat32,
                             {mma ? 16 : 8, 2048, mma ? 8 : 1, 8, false, false, mma}, Activation::kNone,
                             false),
         kernels::normalize(type, 512), kernels::gemm(type, type, {128, false, false, true, true}, tier),
         kernels::gemm(type, DType::kFloat32, {64, true, true, false, false}, tier),
         kernels::top_tokens(type, 256)});
    if (mma) all.push_back(kernels::attention(type, usual, {8, true, true, type == DType::kFloat16, true}));
  }
  if (has_mma(tier, DType::kFloat16)) {
    all.push_back(kernels::split_attention(DType::kFloat16, grouped, {1, true, true, false, true, true}));
    all.push_back(kernels::split_attention(DType::kFloat16, gemma, {1, true, true, false, true}));
    all.push_back(kernels::flash(FlashPass::kForward, DType::kFloat16, gemma,
                                 FlashShape::of(FlashPass::kForward, gemma.head_size, false)));
  }
  if (tier >= Tier::kAmpere) {
    const GroupLayout q4_k{4, 32, true};
    const GroupLayout q6_k{6, 16, false};
    all.insert(all.end(), {kernels::pack_groups(DType::kFloat16, BlockType::kQ4K, {6, 16, true}),
                           kernels::expand_groups(DType::kFloat16, {5, 32, false}),
                           kernels::embed(DType::kBFloat16, {8, 32, false}),
                           kernels::skinny_gemm(DType::kBFloat16, DType::kBFloat16, DType::kBFloat16,
                                                {1, 32, 1024, 3, 4096, q4_k}, Activation::kSwish, true),
                           kernels::skinny_gemm(DType::kFloat16, DType::kFloat16, DType::kFloat32,
                                                {32, 64, 256, 2, 0, q6_k}, Activation::kNone, false)});
    all.push_back(kernels::skinny_gemm(DType::kBFloat16, DType::kInt8, DType::kBFloat16,
                                       {4, 32, 512, 4, 2560}, Activation::kSwish, true));
    all.push_back(kernels::skinny_gemm(DType::kFloat16, DType::kFloat16, DType::kFloat32, {32, 64, 128, 3, 0},
                                       Activation::kNone, false));
  }
  if (tier == Tier::kHopper) {
    // The kernels of FP8 need only Ada, which has no tier of its own.
    all.insert(all.end(), {kernels::quantize_rows(DType::kBFloat16, DType::kFloat8),
                           kernels::quantize_inputs(DType::kFloat32, 2560, true),
                           kernels::skinny_gemm(DType::kFloat16, DType::kFloat8, DType::kFloat32,
                                                {8, 32, 512, 4, 0}, Activation::kNone, false),
                           kernels::hopper_linear(DType::kBFloat16, DType::kFloat8, DType::kBFloat16, 256,
                                                  Activation::kSwish, true),
                           kernels::hopper_linear(DType::kBFloat16, DType::kInt8, DType::kFloat32, 128,
                                                  Activation::kNone, false),
                           kernels::hopper_linear(DType::kFloat16, DType::kFloat16, DType::kFloat16, 192,
                                                  Activation::kNone, false)});
    all.push_back(kernels::prefill_attention(DType::kBFloat16, grouped, true));
    all.push_back(kernels::fused_gemm(DType::kFloat16, false, Activation::kGeluTanh, true, false));
    all.push_back(kernels::fused_gemm(DType::kFloat16, false, Activation::kGelu, false, false));
    all.push_back(kernels::fused_gemm(DType::kBFloat16, true, Activation::kNone, false, true));
    all.push_back(kernels::fused_gemm(DType::kBFloat16, true, Activation::kGeluTanh, false, false));
  }
  return all;
}

}  // namespace tolka::cuda
