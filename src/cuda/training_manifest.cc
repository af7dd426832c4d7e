#include "cuda/training_manifest.h"

#include "cuda/kernels/training_arguments.h"

namespace tolka::cuda {
namespace {

Kernel attention_kernel(const char* name, DType type, const ops::AttentionRule& rule,
                        std::vector<std::pair<const char*, int>> parameters) {
  parameters.insert(parameters.begin(), {{"TYPE", code(type)},
                                         {"HEADS", rule.heads},
                                         {"KV_HEADS", rule.kv_heads},
                                         {"HEAD_SIZE", rule.head_size}});
  return {name, std::move(parameters)};
}

}  // namespace

// A sentence fills a tile of 32. Over long spans, the forward pass does so little with a tile that 128
// queries must share it, or L2 would set the pace.
FlashShape FlashShape::of(FlashPass pass, int head_size, bool short_spans) {
  if (pass == FlashPass::kBothSides) return {4, 16, 4};
  if (head_size > 128) return {short_spans ? 2 : 4, 16, 1};
  if (head_size > 64) return {short_spans ? 2 : 4, 32, 1};
  if (short_spans)
    return pass == FlashPass::kForward ? FlashShape{1, 16, 20}
                                       : FlashShape{2, 32, pass == FlashPass::kKeys ? 6 : 8};
  if (pass == FlashPass::kForward) return {8, 64, 2};
  return {4, 64, pass == FlashPass::kQueries ? 3 : 2};
}

int add_dropout_norm_backward_threads(Index width) {
  const Index packs = width / pack_size(DType::kFloat32, width);
  return static_cast<int>(round_up(ceil_div(packs, ceil_div(packs, 1024)), 32));
}

namespace kernels {

Kernel activate_backward(DType type, int pack, ops::Activation activation, bool gated) {
  return {"activate_backward", activate(type, pack, activation, gated).parameters};
}

Kernel adam_step(DType type) {
  return {"adam_step", {{"TYPE", code(type)}}};
}

Kernel align_backward(DType type) {
  return {"align_backward", {{"TYPE", code(type)}}};
}

Kernel attention_backward(DType type, const ops::AttentionRule& rule, bool of_keys, bool dropped) {
  return attention_kernel("attention_backward", type, rule,
                          {{"KEYS", code(of_keys)}, {"DROPPED", code(dropped)}});
}

Kernel cross_entropy(DType type, int threads, bool smoothed) {
  return {"cross_entropy", {{"TYPE", code(type)}, {"THREADS", threads}, {"SMOOTHED", code(smoothed)}}};
}

Kernel drop(DType type) {
  return {"drop", {{"TYPE", code(type)}}};
}

Kernel dropped_attention(DType type, const ops::AttentionRule& rule) {
  return attention_kernel("dropped_attention", type, rule, {{"DROPPED", 1}});
}

Kernel embed_backward(int pack) {
  return {"embed_backward", {{"PACK", pack}}};
}

Kernel merge_repeats(int pack) {
  return {"merge_repeats", {{"PACK", pack}}};
}

Kernel flash(FlashPass pass, DType type, const ops::AttentionRule& rule, const FlashShape& shape) {
  const char* gradient = pass == FlashPass::kBothSides ? "sentence_attention_backward" : "flash_backward";
  Kernel kernel = attention_kernel(
      pass == FlashPass::kForward ? "flash_attention" : gradient, type, rule,
      {{"WARPS", shape.warps}, {"STEP", shape.step}, {"BLOCKS", shape.blocks}, {"PAGED", code(shape.paged)}});
  kernel.parameters.emplace_back("BUCKETS", code(rule.bias.values.rows));
  kernel.parameters.emplace_back("CAPPED", code(rule.cap != 0));
  if (pass == FlashPass::kQueries || pass == FlashPass::kKeys)
    kernel.parameters.emplace_back("KEYS", code(pass == FlashPass::kKeys));
  return kernel;
}

Kernel add_dropout_norm(DType type, Index width) {
  return {"add_dropout_norm", normalize(type, width).parameters};
}

Kernel add_dropout_norm_backward(DType type, DType gradient_type, Index width, bool normed) {
  return {"add_dropout_norm_backward",
          {{"TYPE", code(type)},
           {"GRADIENT_TYPE", code(gradient_type)},
           {"WIDTH", code(width)},
           {"PACK", pack_size(DType::kFloat32, width)},
           {"THREADS", add_dropout_norm_backward_threads(width)},
           {"NORMED", code(normed)}}};
}

Kernel rope_backward(DType type, int head_size, int rotary_size, bool norms_last) {
  return {"rope_backward", apply_rope(type, head_size, rotary_size, norms_last).parameters};
}

Kernel ssru_scan_backward(DType type) {
  return {"ssru_scan_backward", {{"TYPE", code(type)}}};
}

Kernel muon(DType type) {
  return {"muon", {{"TYPE", code(type)}}};
}

Kernel round_to_float8(DType type, bool rounds) {
  return {"round_to_float8", {{"TYPE", code(type)}, {"ROUNDS", code(rounds)}}};
}

Kernel round_weights(DType type, bool rounds) {
  return {"round_weights", {{"TYPE", code(type)}, {"ROUNDS", code(rounds)}}};
}

Kernel sum_parts() {
  return {"sum_parts", {}};
}

Kernel sum_squares() {
  return {"sum_squares", {}};
}

Kernel weight_gradients(DType type) {
  return {"weight_gradients",
          {{"TYPE", code(type)}},
          WeightGradientsArguments::kStages * FusedTiles::kStageBytes + FusedTiles::kSpareBytes};
}

}  // namespace kernels

std::vector<Kernel> training_manifest(Tier tier) {
  ops::AttentionRule rule;
  rule.heads = 12;
  rule.kv_heads = 4;
  rule.head_size = 64;
  std::vector<Kernel> all{kernels::align_backward(DType::kBFloat16),
                          kernels::attention_backward(DType::kBFloat16, rule, true, true),
                          kernels::drop(DType::kFloat32),
                          kernels::drop(DType::kBFloat16),
                          kernels::dropped_attention(DType::kFloat16, rule),
                          kernels::embed_backward(4),
                          kernels::merge_repeats(4),
                          kernels::muon(DType::kBFloat16),
                          kernels::rope_backward(DType::kBFloat16, 128, 96, true),
                          kernels::ssru_scan_backward(DType::kFloat16),
                          kernels::round_weights(DType::kFloat32, false),
                          kernels::round_weights(DType::kBFloat16, true),
                          kernels::sum_parts(),
                          kernels::sum_squares()};
  for (const DType type : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    all.insert(all.end(),
               {kernels::activate_backward(type, pack_size(type, 8), ops::Activation::kGeluTanh,
                                           type == DType::kFloat16),
                kernels::adam_step(type),
                kernels::attention_backward(type, rule, type == DType::kFloat32, type == DType::kFloat16),
                kernels::cross_entropy(type, 1024, true), kernels::add_dropout_norm(type, 768),
                kernels::add_dropout_norm_backward(type, type, 768, true)});
  }
  const auto add_flash = [&](DType type, int head_size, bool short_spans) {
    if (!has_mma(tier, type)) return;
    rule.head_size = head_size;
    for (const FlashPass pass : {FlashPass::kForward, FlashPass::kQueries, FlashPass::kKeys})
      all.push_back(kernels::flash(pass, type, rule, FlashShape::of(pass, head_size, short_spans)));
  };
  add_flash(DType::kBFloat16, 64, false);
  add_flash(DType::kFloat16, 128, true);
  add_flash(DType::kBFloat16, 128, false);
  rule.cap = 1;
  rule.bias.values.rows = kMostFlashBuckets;
  add_flash(DType::kBFloat16, 256, false);
  rule.cap = 0;
  rule.bias = {};
  rule.head_size = 128;
  if (has_mma(tier, DType::kFloat16))
    all.push_back(kernels::flash(FlashPass::kForward, DType::kFloat16, rule, {4, 32, 1, true}));
  rule.kv_heads = rule.heads;
  rule.head_size = 64;
  if (has_mma(tier, DType::kFloat16)) {
    const FlashPass pass = FlashPass::kBothSides;
    all.push_back(kernels::flash(pass, DType::kFloat16, rule, FlashShape::of(pass, rule.head_size, true)));
  }
  if (tier == Tier::kHopper) {
    all.insert(all.end(), {kernels::weight_gradients(DType::kBFloat16),
                           kernels::round_to_float8(DType::kBFloat16, false),
                           kernels::round_to_float8(DType::kBFloat16, true)});
  }
  return all;
}

}  // namespace tolka::cuda
