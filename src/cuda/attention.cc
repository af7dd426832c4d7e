#include "ops/attention.h"

#include "cuda/backend.h"
#include "cuda/kernels/training_arguments.h"
#include "cuda/training_manifest.h"
#include "ops/align.h"
#include "ops/rope.h"
#include "ops/training/activate.h"

namespace tolka::cuda {
namespace {

PackedAttentionArguments attention_arguments(const ops::Attention& op) {
  const ops::AttentionRule& rule = *op.rule;
  PackedAttentionArguments packed{};
  packed.log_sums = op.logsumexp.as<float>();
  packed.rows = static_cast<int>(op.queries.rows);
  packed.dropout = op.dropout.rule();
  AttentionArguments& arguments = packed.forward;
  arguments.queries = rows_of(op.queries);
  arguments.kv = rows_of(op.kv);
  arguments.new_kv = rows_of(op.new_kv);
  arguments.output = rows_of(op.output);
  arguments.spans = op.layout->spans.as<ops::AttentionSpan>();
  arguments.slots = op.layout->slots.as<int>();
  arguments.bias = rule.bias.values.as<float>();
  arguments.buckets = rule.bias.buckets.as<int>();
  arguments.reach = rule.bias.reach();
  arguments.span_count = static_cast<int>(op.layout->spans.rows);
  arguments.causal = rule.causal ? 1 : 0;
  arguments.window = rule.window;
  arguments.scale = rule.scale;
  arguments.cap = rule.cap;
  return packed;
}

bool suits_tensor_cores(const ops::Attention& op, const Launcher& launcher) {
  return has_mma(launcher.tier(), op.queries.dtype) && op.rule->head_size % 8 == 0 &&
         !(op.logsumexp && op.rule->bias.values.rows > kMostFlashBuckets);
}

// In decoding, sentences repay the compiling of one more kernel only in great numbers.
bool suits_flash(const ops::Attention& op, const Launcher& launcher) {
  constexpr Index kManyQueries = 150000;
  return suits_tensor_cores(op, launcher) && op.dropout.rate == 0 && !op.layout->slots && !op.new_kv &&
         (op.logsumexp || op.queries.rows > 128 * op.layout->spans.rows ||
          op.queries.rows * op.rule->heads >= kManyQueries);
}

// Whether a pass over the KV cache reads prompts, and enough of them to repay the compiling of two more
// kernels.
bool suits_prefill(const ops::Attention& op, const Launcher& launcher) {
  const ops::AttentionLayout& layout = *op.layout;
  return suits_tensor_cores(op, launcher) && layout.slots && layout.max_queries > 1 &&
         (op.rule->causal || layout.max_queries > ops::kMaxBeam) &&
         Index{layout.max_queries} * layout.max_keys >= Index{64} * 64;
}

// Heads with keys of their own need it only if their contexts may be long, and they are too few to fill a
// GPU.
bool suits_split(const ops::Attention& op, const Launcher& launcher) {
  constexpr int kMostSharedColumns = 1024;  // Of a task's heads, whose sums meet in shared memory.
  const ops::AttentionLayout& layout = *op.layout;
  return suits_tensor_cores(op, launcher) && layout.max_queries == 1 && !op.logsumexp &&
         std::min(op.rule->heads / op.rule->kv_heads, 8) * op.rule->head_size <= kMostSharedColumns &&
         (op.rule->heads > op.rule->kv_heads ||
          (layout.max_keys > 1024 && layout.spans.rows * op.rule->heads <= 1024));
}

// A step of so many short hypotheses that a warp for each head would mostly wait.
bool suits_beams(const ops::Attention& op) {
  constexpr Index kLeastColumns = Index{1024} * kBeamColumns;
  const ops::AttentionRule& rule = *op.rule;
  return op.layout->max_queries == 1 && op.new_kv && op.layout->slots && size_of(op.queries.dtype) == 2 &&
         rule.heads == rule.kv_heads && rule.cap == 0 && rule.head_size >= 8 && rule.head_size <= 128 &&
         kBeamColumns % rule.head_size == 0 && op.layout->spans.rows * op.queries.cols >= kLeastColumns;
}

bool has_short_spans(const ops::Attention& op) {
  return op.queries.rows <= 64 * op.layout->spans.rows;
}

void launch_flash(Launcher& launcher, FlashPass pass, const ops::Attention& op,
                  PackedAttentionArguments arguments) {
  const bool holds_keys = pass == FlashPass::kKeys;
  const Index spans = op.layout->spans.rows;
  FlashShape shape = FlashShape::of(pass, op.rule->head_size, has_short_spans(op));
  shape.paged = static_cast<bool>(op.layout->slots);
  // Blocks for a span half again as long as the mean. A longer one takes turns, and a shorter one leaves some
  // idle.
  const Index mean = (holds_keys ? op.kv.rows : op.queries.rows) / spans;
  const Index longest =
      std::min<Index>(mean + mean / 2 + 1, holds_keys ? op.layout->max_keys : op.layout->max_queries);
  arguments.shares =
      pass == FlashPass::kBothSides ? 1 : static_cast<int>(ceil_div(longest, Index{16} * shape.warps));
  launcher.launch(kernels::flash(pass, op.queries.dtype, *op.rule, shape),
                  {spans * (holds_keys ? op.rule->kv_heads : op.rule->heads) * arguments.shares,
                   Index{shape.warps} * kWarp},
                  arguments);
}

// For the kernels of plain_attention.cuh, in which `heads` are those of the queries or of the keys.
void launch_plain(Launcher& launcher, const Kernel& kernel, Index heads, PackedAttentionArguments arguments) {
  const Index spans = arguments.forward.span_count;
  arguments.shares = static_cast<int>(ceil_div(arguments.rows, spans));
  launcher.launch(
      kernel,
      {ceil_div(spans * heads * arguments.shares, Index{kAttentionWarps}), Index{kAttentionWarps} * kWarp},
      arguments);
}

}  // namespace

void CudaBackend::run(const ops::Align& op) {
  launcher_.launch(kernels::align(op.queries.dtype, *op.rule, op.heads),
                   {op.layout->spans.rows, Index{align_warps(op.heads)} * kWarp, op.layout->max_queries},
                   attention_arguments({op.rule, op.layout, op.queries, op.kv, {}, op.output, {}}).forward);
}

void CudaBackend::run(const ops::AlignBackward& op) {
  const ops::Align& forward = op.forward;
  launcher_.launch(
      kernels::align_backward(forward.queries.dtype), {forward.layout->spans.rows, 256},
      AlignBackwardArguments{
          attention_arguments(
              {forward.rule, forward.layout, forward.queries, forward.kv, {}, forward.output, {}})
              .forward,
          rows_of(op.query_gradient), rows_of(op.kv_gradient), op.loss.starts.as<int>(),
          op.loss.links.as<int>(), op.loss.losses.as<float>(), op.loss.gradient_scale,
          forward.rule->head_size});
}

void CudaBackend::run_hopper_flash(const ops::Attention& op) {
  constexpr Index kStoreWarps = 8;
  constexpr Index kMaxStoreBlocks = 4096;  // Of a span.
  const PackedAttentionArguments arguments = attention_arguments(op);
  const ops::AttentionRule& rule = *op.rule;
  const Index spans = op.layout->spans.rows;
  if (op.new_kv) {
    launcher_.launch(kernels::store_kv(op.new_kv.cols),
                     {spans, kStoreWarps * kWarp,
                      std::min<Index>(ceil_div(op.queries.rows, spans * kStoreWarps), kMaxStoreBlocks)},
                     arguments.forward);
  }
  if (launcher_.tier() != Tier::kHopper || (rule.head_size != 64 && rule.head_size != 128) || rule.bias ||
      rule.cap != 0)
    return launch_flash(launcher_, FlashPass::kForward, op, arguments);
  const Index most_blocks = std::min(op.queries.rows / kPrefillRows + spans,
                                     spans * ceil_div(op.layout->max_queries, kPrefillRows));
  launcher_.launch(kernels::prefill_attention(op.queries.dtype, rule, static_cast<bool>(op.layout->slots)),
                   {most_blocks * rule.heads, kPrefillThreads}, arguments);
}

void CudaBackend::run_split(const ops::Attention& op, const ops::Rope* rope) {
  const ops::AttentionRule& rule = *op.rule;
  const Index group = rule.heads / rule.kv_heads;
  const Index tasks = op.layout->spans.rows * rule.kv_heads * ceil_div(group, 8);
  if (tasks == 0) return;
  const Index multiprocessors = gpu_.card().multiprocessors;
  const Index resident = resident_attention_warps(rule.head_size);
  const Index warps = std::clamp<Index>(resident * multiprocessors / tasks, 2, kSplitAttentionWarps);
  const Index wave = std::min(resident / warps * multiprocessors, kSplitCounters);
  const Tensor partials =
      temporary(tasks + wave, std::min<Index>(group, 8) * (rule.head_size + 4), DType::kFloat32);
  const AttentionShape shape{1,
                             static_cast<bool>(op.layout->slots),
                             static_cast<bool>(op.new_kv),
                             static_cast<bool>(rule.bias),
                             true,
                             rope != nullptr};
  // A second wave costs microseconds even if it finds no work, so where one can do, its blocks take turns.
  launcher_.launch(kernels::split_attention(op.queries.dtype, rule, shape),
                   {tasks <= wave ? wave : tasks + wave, warps * kWarp},
                   SplitAttentionArguments{attention_arguments(op).forward, partials.as<float>(),
                                           counters_.as<unsigned>(), static_cast<int>(wave),
                                           rope != nullptr ? arguments_of(*rope) : RopeArguments{}});
}

bool CudaBackend::try_run(const ops::Rope& rope, const ops::Attention& op) {
  if (!op.new_kv || (op.rule->head_size != 64 && op.rule->head_size != 128) || !rope.rope->is_plain() ||
      !suits_split(op, launcher_))
    return false;
  run_split(op, &rope);
  return true;
}

void CudaBackend::run(const ops::Attention& op) {
  if (op.dropout.rate > 0) {
    return launch_plain(launcher_, kernels::dropped_attention(op.queries.dtype, *op.rule), op.rule->heads,
                        attention_arguments(op));
  }
  // flash_attention has no wgmma for large heads.
  if (suits_prefill(op, launcher_) ||
      (suits_flash(op, launcher_) && op.rule->head_size > 64 && !has_short_spans(op)))
    return run_hopper_flash(op);
  if (suits_split(op, launcher_)) return run_split(op);
  if (suits_beams(op)) {
    return launcher_.launch(
        kernels::beam_attention(op.queries.dtype, *op.rule),
        {ceil_div(op.layout->spans.rows, kAttentionWarps) * ceil_div(op.queries.cols, kBeamColumns),
         kAttentionWarps * kWarp},
        attention_arguments(op).forward);
  }
  if (suits_flash(op, launcher_))
    return launch_flash(launcher_, FlashPass::kForward, op, attention_arguments(op));
  constexpr Index kFewWarps = 2048;   // Below this, the GPU is not full, and shorter warps beat fewer reads.
  constexpr Index kBusyWarps = 3072;  // About as many as an H100 holds.
  const ops::AttentionLayout& layout = *op.layout;
  const Index tasks = layout.spans.rows * op.rule->heads;
  const Index queries = std::max<Index>(tasks * layout.max_queries, 1);
  // Large heads take many registers, and the GEMMs behind need some to fetch their weights meanwhile.
  const Index most_warps = op.rule->head_size > 64 ? kMaxAttentionWarps / 2 : kMaxAttentionWarps;
  const Index warps = std::clamp<Index>(kBusyWarps / queries, 1, most_warps);
  AttentionArguments arguments = attention_arguments(op).forward;
  arguments.task_warps = static_cast<int>(warps);
  AttentionShape shape{1, arguments.slots != nullptr, op.new_kv.data != nullptr, arguments.bias != nullptr,
                       warps == 1 && suits_tensor_cores(op, launcher_)};
  if (shape.on_tensor_cores) {
    shape.queries = 8;
  } else if (layout.max_queries > 1 && queries > kFewWarps) {
    shape.queries = 4;
  }
  const Index block_warps = warps > 1 ? warps : kAttentionWarps;
  launcher_.launch(kernels::attention(op.queries.dtype, *op.rule, shape),
                   {ceil_div(tasks * warps, block_warps), block_warps * kWarp,
                    ceil_div(layout.max_queries, shape.queries)},
                   arguments);
}

void CudaBackend::run(const ops::AttentionBackward& op) {
  const ops::Attention& forward = op.forward;
  const ops::AttentionRule& rule = *forward.rule;
  const Index rows = forward.queries.rows;
  PackedAttentionArguments arguments = attention_arguments(forward);
  arguments.output_gradient = rows_of(op.output_gradient);
  arguments.query_gradient = rows_of(op.query_gradient);
  arguments.kv_gradient = rows_of(op.kv_gradient);
  const bool is_flash = suits_flash(forward, launcher_);
  if (is_flash && has_short_spans(forward) && forward.kv.rows <= 64 * forward.layout->spans.rows &&
      rule.heads == rule.kv_heads && rule.head_size <= 64 && !rule.bias && rule.cap == 0) {
    const Tensor sums =
        temporary(forward.layout->max_keys > 64 ? rows : 1, Index{rule.heads} * 64, DType::kFloat32);
    arguments.query_sums = rows_of(sums);
    return launch_flash(launcher_, FlashPass::kBothSides, forward, arguments);
  }

  const Tensor logsumexp = temporary(rule.heads, 2 * rows, DType::kFloat32);
  arguments.logsumexp = logsumexp.as<float>();
  Tensor bias_parts;
  if (rule.bias) {
    bias_parts = temporary(rows, rule.bias.values.rows * rule.heads, DType::kFloat32);
    clear(bias_parts.data, rows * bias_parts.cols * size_of(DType::kFloat32));
  }
  arguments.bias_parts = rows_of(bias_parts);
  for (const bool of_keys : {false, true}) {
    if (is_flash) {
      launch_flash(launcher_, of_keys ? FlashPass::kKeys : FlashPass::kQueries, forward, arguments);
      continue;
    }
    launch_plain(launcher_,
                 kernels::attention_backward(forward.queries.dtype, rule, of_keys, forward.dropout.rate > 0),
                 of_keys ? rule.kv_heads : rule.heads, arguments);
  }
  if (rule.bias)
    run(ops::ActivateBackward{{}, ops::Activation::kNone, false, bias_parts, bias_parts, op.bias_gradient});
}

}  // namespace tolka::cuda
