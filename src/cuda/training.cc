// The ops of training that only stream rows.

#include "cuda/backend.h"
#include "cuda/kernels/training_arguments.h"
#include "cuda/training_manifest.h"
#include "ops/embed.h"
#include "ops/rope.h"
#include "ops/ssru_scan.h"
#include "ops/training/activate.h"
#include "ops/training/add_dropout_norm.h"
#include "ops/training/cross_entropy.h"
#include "ops/training/optimizer.h"

namespace tolka::cuda {
namespace {

// Kernels that sum columns run this many threads, each over many rows: about what an H100 holds at once. The
// number is fixed, since the order of the sums follows from it.
constexpr Index kResidentThreads = 132 * 1024;

int count_of(Index count) {
  return static_cast<int>(count);
}

}  // namespace

// A launch for each would take longer than the sums.
void CudaBackend::sum_later(const Tensor& parts, const Tensor& target) {
  constexpr Index kMostValues = 16 << 20;
  if (!target) return;
  Index values = 0;
  bool clashes = false;
  for (const auto& [other_parts, other_target] : unsummed_) {
    values += other_parts.rows * other_parts.cols;
    clashes = clashes || other_target.data == target.data;
  }
  if (clashes || values >= kMostValues || unsummed_.size() == SumPartsArguments::kMost) sum_now();
  unsummed_.emplace_back(parts, target);
}

void CudaBackend::sum_now() {
  SumPartsArguments arguments{};
  PartialSums* next = arguments.sums;
  Index blocks = 0;
  for (const auto& [parts, target] : unsummed_) {
    *next++ = {rows_of(parts), target.as<float>(), count_of(parts.rows), count_of(parts.cols)};
    blocks += ceil_div(parts.cols, kWarp);
  }
  launcher_.launch(kernels::sum_parts(), {blocks, Index{kWarp} * kWarp}, arguments);
  unsummed_.clear();
}

void CudaBackend::run(const ops::Drop& op) {
  if (op.dropout.rate == 0) return;
  launcher_.launch(kernels::drop(op.values.dtype), {op.values.rows, 128},
                   DropArguments{rows_of(op.values), op.dropout.rule(), count_of(op.values.cols)});
}

void CudaBackend::run(const ops::AddDropoutNorm& op) {
  constexpr Index kRowsPerBlock = 4;
  launcher_.launch(kernels::add_dropout_norm(op.output.dtype, op.stream.cols),
                   {ceil_div(op.stream.rows, kRowsPerBlock), kRowsPerBlock * kWarp},
                   AddDropoutNormArguments{rows_of(op.stream), rows_of(op.branch), op.dropout.rule(),
                                           arguments_of(op.norm), rows_of(op.sum), rows_of(op.output),
                                           arguments_of(op.stream_norm), op.moments.as<float>(),
                                           count_of(op.stream.rows)});
}

void CudaBackend::run(const ops::AddDropoutNormBackward& op) {
  const Index width = op.sum.cols;
  const Index threads = add_dropout_norm_backward_threads(width);
  const Index blocks =
      std::min(kResidentThreads / 1024 * std::min<Index>(1024 / threads, 8), ceil_div(op.sum.rows, 2));
  const Tensor parts = temporary(blocks, 3 * width, DType::kFloat32);
  launcher_.launch(kernels::add_dropout_norm_backward(traits_.activation_type, op.output_gradient.dtype,
                                                      width, op.norm != nullptr),
                   {blocks, threads},
                   AddDropoutNormBackwardArguments{rows_of(op.sum), op.moments.as<float>(), op.dropout.rule(),
                                                   arguments_of(op.norm), rows_of(op.output_gradient),
                                                   rows_of(op.wide_output_gradient), rows_of(op.sum_gradient),
                                                   rows_of(op.stream_gradient), rows_of(op.branch_gradient),
                                                   parts.as<float>(), count_of(op.sum.rows)});
  sum_later(parts.columns(0, width), op.gain_gradient);
  sum_later(parts.columns(width, width), op.bias_gradient);
  sum_later(parts.columns(2 * width, width), op.branch_bias_gradient);
}

void CudaBackend::run(const ops::Activate& op) {
  constexpr Index kThreads = 256;
  const Tensor& output = op.output;
  const int pack = pack_size(output.dtype, output.cols);
  launcher_.launch(
      kernels::activate(output.dtype, pack, op.activation, op.gated),
      {ceil_div(output.rows * output.cols / pack, kThreads), kThreads},
      ActivateArguments{rows_of(op.input), rows_of(output), count_of(output.rows), count_of(output.cols)});
}

void CudaBackend::run(const ops::ActivateBackward& op) {
  constexpr Index kThreads = 128;
  const Tensor& gradient = op.output_gradient;
  const int pack = pack_size(gradient.dtype, gradient.cols);
  const Index packs = gradient.cols / pack;
  const Index slices = std::clamp<Index>(kResidentThreads * 3 / 4 / packs, 1, ceil_div(gradient.rows, 16));
  const Tensor parts =
      op.bias_gradient ? temporary(slices, op.input_gradient.cols, DType::kFloat32) : Tensor();
  launcher_.launch(kernels::activate_backward(gradient.dtype, pack, op.activation, op.gated),
                   {ceil_div(slices * packs, kThreads), kThreads},
                   ActivateBackwardArguments{rows_of(op.input), rows_of(gradient), rows_of(op.input_gradient),
                                             rows_of(parts), count_of(slices), count_of(gradient.rows),
                                             count_of(gradient.cols)});
  sum_later(parts, op.bias_gradient);
}

void CudaBackend::run(const ops::CrossEntropy& op) {
  // Wide blocks keep few rows under way, so that the second reading finds them in the cache.
  const int threads = op.logits.cols > 16384 ? 512 : 256;
  launcher_.launch(kernels::cross_entropy(op.logits.dtype, threads, op.smoothing > 0),
                   {op.logits.rows, threads},
                   CrossEntropyArguments{rows_of(op.logits), op.labels.as<int>(), op.weights.as<float>(),
                                         op.losses.as<float>(), count_of(op.classes),
                                         count_of(op.logits.cols), op.smoothing, op.gradient_scale});
}

void CudaBackend::run(const ops::EmbedBackward& op) {
  constexpr Index kOwners = 512;
  constexpr Index kThreads = 128;
  const Tensor& gradient = op.output_gradient;
  const int pack = pack_size(DType::kFloat32, gradient.cols);
  const Tensor entries = temporary(gradient.rows, 1, DType::kInt32);
  const Tensor merged = temporary(gradient.rows, gradient.cols, DType::kFloat32);
  const EmbedBackwardArguments arguments{
      rows_of(gradient), op.indices.as<int>(),    rows_of(op.table_gradient),
      entries.as<int>(), rows_of(merged),         op.scale,
      op.frozen,         count_of(gradient.rows), count_of(gradient.cols)};
  launcher_.launch(kernels::merge_repeats(pack), {ceil_div(gradient.rows, kThreads / kWarp), kThreads},
                   arguments);
  launcher_.launch(kernels::embed_backward(pack),
                   {kOwners, kThreads, ceil_div(gradient.cols / pack, kThreads)}, arguments);
}

void CudaBackend::run(const ops::RopeBackward& op) {
  constexpr Index kWarps = 4;
  const ops::RopeParameters& rope = *op.forward.rope;
  const Index size = rope.head_size;
  const Index blocks = std::min(ceil_div(op.gradient.rows, kWarps), kResidentThreads / kWarp / kWarps);
  const Tensor parts = temporary(blocks * kWarps, 2 * size, DType::kFloat32);
  RopeBackwardArguments arguments{arguments_of(op.forward), rows_of(op.gradient), rows_of(parts)};
  arguments.forward.rows = count_of(op.gradient.rows);
  launcher_.launch(
      kernels::rope_backward(op.gradient.dtype, rope.head_size, rope.rotary_size(), rope.norms_last),
      {blocks, kWarps * kWarp}, arguments);
  sum_later(parts.columns(0, size), op.query_gain_gradient);
  sum_later(parts.columns(size, size), op.key_gain_gradient);
}

void CudaBackend::run(const ops::SsruScanBackward& op) {
  constexpr Index kThreads = 128;
  const Tensor& spans = op.layout->spans;
  const Tensor states = temporary(op.gates.rows, op.output_gradient.cols, DType::kFloat32);
  launcher_.launch(
      kernels::ssru_scan_backward(op.gates.dtype), {spans.rows, kThreads, ceil_div(states.cols, kThreads)},
      SsruScanBackwardArguments{rows_of(op.gates), rows_of(op.output_gradient), rows_of(op.gates_gradient),
                                rows_of(states), spans.as<ops::AttentionSpan>(), count_of(states.cols)});
}

void CudaBackend::run(const ops::RoundWeights& op) {
  const Tensor tops = temporary(kRoundingBlocks, 1, DType::kFloat32);
  const RoundWeightsArguments arguments{op.weights.as<float>(), op.errors.as<float>(), op.narrow_weights.data,
                                        tops.as<float>(),       op.weights.rows,       op.levels};
  launcher_.launch(kernels::round_weights(DType::kFloat32, false), {kRoundingBlocks, kWarp}, arguments);
  launcher_.launch(kernels::round_weights(traits_.activation_type, true), {kRoundingBlocks, 512}, arguments);
}

void CudaBackend::run(const ops::SumSquares& op) {
  launcher_.launch(kernels::sum_squares(), {op.parts.rows, 256},
                   SumSquaresArguments{op.values.as<float>(), op.parts.as<float>(), op.values.rows});
}

void CudaBackend::run(const ops::AdamStep& op) {
  constexpr Index kThreads = 256;
  launcher_.launch(kernels::adam_step(traits_.activation_type),
                   {ceil_div(op.weights.rows / 4, kThreads), kThreads},
                   AdamStepArguments{op.rule, op.gradients.as<float>(), op.weights.as<float>(),
                                     op.first_moments.as<float>(), op.second_moments.as<float>(),
                                     op.average.as<float>(), op.narrow_weights.data, op.weights.rows});
}

}  // namespace tolka::cuda
