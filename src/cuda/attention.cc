#include "ops/attention.h"

#include "cuda/backend.h"

namespace tolka::cuda {

void CudaBackend::run(const ops::Attention& op) {
  constexpr Index kWarpsPerBlock = 4;
  constexpr Index kSharingQueries = 4;
  constexpr Index kFewWarps = 2048;  // Below this, the GPU is not full, and shorter warps beat fewer reads.
  const ops::AttentionRule& rule = *op.rule;
  const ops::AttentionLayout& layout = *op.layout;
  const Index tasks = layout.spans.rows * rule.heads;
  const Index queries =
      layout.max_queries == 1 || tasks * layout.max_queries <= kFewWarps ? 1 : kSharingQueries;

  AttentionArguments arguments{};
  arguments.queries = rows_of(op.queries);
  arguments.memory = rows_of(op.memory);
  arguments.fresh = rows_of(op.fresh);
  arguments.output = rows_of(op.output);
  arguments.spans = layout.spans.as<ops::AttentionSpan>();
  arguments.cells = layout.cells.as<int>();
  arguments.bias = rule.bias.values.as<float>();
  arguments.buckets = rule.bias.buckets.as<int>();
  arguments.reach = rule.bias.reach();
  arguments.span_count = static_cast<int>(layout.spans.rows);
  arguments.causal = rule.causal ? 1 : 0;
  arguments.window = rule.window;
  arguments.scale = rule.scale;
  const AttentionShape shape{static_cast<int>(queries), arguments.cells != nullptr, op.fresh.data != nullptr,
                             arguments.bias != nullptr};
  launcher_.launch(
      kernels::attention(op.queries.dtype, rule, shape),
      {ceil_div(tasks, kWarpsPerBlock), kWarpsPerBlock * kWarp, ceil_div(layout.max_queries, queries)},
      arguments);
}

}  // namespace tolka::cuda
