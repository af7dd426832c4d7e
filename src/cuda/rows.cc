// The ops that only stream rows.

#include <numeric>

#include "cuda/backend.h"
#include "ops/copy_rows.h"
#include "ops/embed.h"
#include "ops/estimator.h"
#include "ops/pool.h"
#include "ops/rope.h"
#include "ops/ssru_scan.h"

namespace tolka::cuda {

NormArguments arguments_of(const ops::Norm* norm) {
  if (norm == nullptr) return {};
  return {norm->gain.as<float>(), norm->bias.as<float>(), norm->epsilon, norm->scale,
          norm->kind == ops::NormKind::kLayer ? 1 : 0};
}

void CudaBackend::normalize(const Tensor& input, const ops::Norm& norm, const Tensor& output,
                            const Tensor& wide_output) {
  constexpr Index kRowsPerBlock = 4;
  const NormalizeArguments arguments{rows_of(input), arguments_of(&norm), rows_of(output),
                                     rows_of(wide_output), static_cast<int>(input.rows)};
  if (input.cols > 1024 && input.cols % 4 == 0) {
    return launcher_.launch(kernels::normalize_wide(output.dtype, input.cols), {input.rows, kWideNormThreads},
                            arguments);
  }
  launcher_.launch(kernels::normalize(output.dtype, input.cols),
                   {ceil_div(input.rows, kRowsPerBlock), kRowsPerBlock * kWarp}, arguments);
}

void CudaBackend::run(const ops::Normalize& op) {
  normalize(op.input, *op.norm, op.output, {});
}

void CudaBackend::run(const ops::AddNormalized& op) {
  launcher_.launch(kernels::add_normalized(op.branch.dtype, op.branch.cols), {op.branch.rows, kWarp},
                   NormalizeArguments{rows_of(op.branch),
                                      arguments_of(op.norm),
                                      rows_of(op.stream),
                                      {},
                                      static_cast<int>(op.branch.rows)});
}

void CudaBackend::run(const ops::Embed& op) {
  const ops::Embedding& embedding = *op.embedding;
  const Index threads = std::min<Index>(round_up(op.output.cols, kWarp), op.output.rows <= 256 ? 512 : 128);
  const GroupLayout groups = group_layout(*embedding.tokens);
  launcher_.launch(
      kernels::embed(groups.bits > 0 ? traits_.activation_type : embedding.tokens->matrix.dtype, groups),
      {op.output.rows, threads},
      EmbedArguments{rows_of(embedding.tokens->matrix), embedding.tokens->scales.as<float>(),
                     rows_of(embedding.positions), op.tokens.as<int>(), op.positions.as<int>(),
                     rows_of(op.output), embedding.scale, static_cast<int>(op.output.cols)});
}

RopeArguments arguments_of(const ops::Rope& op) {
  const ops::RopeParameters& rope = *op.rope;
  return {rows_of(op.values),
          op.positions.as<int>(),
          rope.query_gain.as<float>(),
          rope.key_gain.as<float>(),
          rope.frequencies.as<float>(),
          rope.epsilon,
          static_cast<int>(op.values.rows),
          rope.heads,
          rope.heads + rope.kv_heads,
          rope.long_frequencies.as<float>(),
          rope.factor};
}

void CudaBackend::run(const ops::Rope& op) {
  constexpr Index kWarps = 4;
  const RopeArguments arguments = arguments_of(op);
  const Index tasks = op.values.rows * ceil_div(arguments.all_heads, kRopeHeads);
  launcher_.launch(
      kernels::apply_rope(op.values.dtype, op.rope->head_size, op.rope->rotary_size(), op.rope->norms_last),
      {ceil_div(tasks, kWarps), kWarps * kWarp}, arguments);
}

void CudaBackend::run(const ops::Pool& op) {
  constexpr Index kThreads = 128;
  launcher_.launch(kernels::pool(), {op.spans.rows, kThreads, ceil_div(op.states.cols, kThreads)},
                   PoolArguments{rows_of(op.states), rows_of(op.output), op.spans.as<ops::AttentionSpan>(),
                                 op.pooling, static_cast<int>(op.states.cols)});
}

void CudaBackend::run(const ops::AddPooled& op) {
  launcher_.launch(
      kernels::add_pooled(), {op.spans.rows, kAddPooledThreads},
      AddPooledArguments{rows_of(op.states), rows_of(op.vectors), op.spans.as<ops::AttentionSpan>(),
                         op.pooling, op.weight, op.standardizes ? 1 : 0, static_cast<int>(op.states.cols)});
}

void CudaBackend::run(const ops::JoinVectors& op) {
  constexpr Index kThreads = 256;
  launcher_.launch(kernels::join_vectors(op.output.dtype), {op.output.rows, kThreads},
                   JoinVectorsArguments{rows_of(op.vectors), rows_of(op.output), op.triples.as<ops::Triple>(),
                                        static_cast<int>(op.vectors.cols),
                                        static_cast<int>(op.output.cols / op.vectors.cols)});
}

void CudaBackend::run(const ops::SsruScan& op) {
  constexpr Index kThreads = 128;
  const ops::AttentionLayout& layout = *op.layout;
  launcher_.launch(kernels::ssru_scan(op.gates.dtype),
                   {layout.spans.rows, kThreads, ceil_div(op.stream.cols, kThreads)},
                   SsruScanArguments{rows_of(op.gates), rows_of(op.states), rows_of(op.stream),
                                     layout.spans.as<ops::AttentionSpan>(), layout.slots.as<int>(),
                                     static_cast<int>(op.stream.cols)});
}

void CudaBackend::run(const ops::CopyRows& op) {
  constexpr Index kThreads = 256;
  Index pack = op.source.cols;
  for (const Tensor* tensor : {&op.source, &op.target}) {
    const auto offset =
        static_cast<Index>(reinterpret_cast<uintptr_t>(tensor->data) % 16) / size_of(tensor->dtype);
    pack = pack_size(tensor->dtype, std::gcd(pack, std::gcd(tensor->stride, offset)));
  }
  launcher_.launch(kernels::copy_rows(op.source.dtype, op.target.dtype, static_cast<int>(pack)),
                   {ceil_div(op.source.rows * op.source.cols / pack, kThreads), kThreads},
                   CopyRowsArguments{rows_of(op.source), rows_of(op.target), op.places.as<int>(),
                                     static_cast<int>(op.source.rows), static_cast<int>(op.source.cols)});
}

}  // namespace tolka::cuda
