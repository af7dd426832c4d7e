#include "ops/attention.h"

#include "cpu/backend.h"
#include "cpu/simd/kernels.h"
#include "cpu/simd/training.h"
#include "ops/align.h"

namespace tolka::cpu {
namespace {

// `width` is what each key costs, in values.
template <typename Body>
void for_each_query(ThreadPool& pool, const ops::AttentionLayout& layout, Index width, const Body& body) {
  constexpr Index kTaskValues = 64 << 10;
  if (layout.spans.rows == 0) return;
  const auto* spans = layout.spans.as<ops::AttentionSpan>();
  const Index count = layout.spans.rows * layout.max_queries;
  const Index grain = pool.grain_for(count, ceil_div(kTaskValues, std::max<Index>(width * spans[0].keys, 1)));
  pool.run(count, grain, [&](Index first, Index last, int thread) {
    for (Index index = first; index < last; ++index) {
      const ops::AttentionSpan& span = spans[index / layout.max_queries];
      const auto query = static_cast<int>(index % layout.max_queries);
      if (query < span.queries) body(span, query, thread);
    }
  });
}

}  // namespace

void CpuBackend::run(const ops::Align& op) {
  // A GEMM pays for one head over a source as long as a sound.
  constexpr int kLeastKeys = 512;
  const auto takes_gemm = [&](const ops::AttentionSpan& span) {
    return span.keys >= kLeastKeys && op.heads == 1 && !op.layout->slots && op.kv.dtype == DType::kFloat32;
  };
  for_each_query(pool_, *op.layout, op.queries.cols,
                 [&](const ops::AttentionSpan& span, int query, int /*thread*/) {
                   if (!takes_gemm(span)) ops::reference(op, span, query);
                 });
  for (Index i = 0; i < op.layout->spans.rows; ++i) {
    const ops::AttentionSpan& span = *op.layout->spans.row<ops::AttentionSpan>(i);
    if (!takes_gemm(span)) continue;
    const Tensor scratch = temporary(1, simd::kGemmScratch, DType::kFloat32);
    simd::multiply({{op.queries.row<float>(span.first_query), op.queries.stride, false},
                    {op.kv.row<float>(span.first_key), op.kv.stride, false},
                    op.output.row<float>(span.first_query),
                    op.output.stride,
                    span.queries,
                    span.keys,
                    op.rule->head_size},
                   scratch.as<float>());
    for (Index row = span.first_query; row < span.first_query + span.queries; ++row)
      simd::softmax_row(op.output.row<float>(row), 0, span.keys, span.keys, op.rule->scale);
  }
}

void CpuBackend::run(const ops::Attention& op) {
  if (op.logsumexp) return attend_in_blocks(op);
  const ops::AttentionLayout& layout = *op.layout;
  const auto store_new_kv = [&](const ops::AttentionSpan& span, int query, int /*thread*/) {
    simd::store_row(op.new_kv.row<float>(span.first_query + query), op.new_kv.cols, op.kv.dtype,
                    op.kv.row(ops::key_row(layout, span, span.keys - span.queries + query)));
  };
  // A lone query is the only reader of its own key, so it can store that itself.
  const bool stores_own = op.new_kv && layout.max_queries == 1;
  if (op.new_kv && !stores_own) for_each_query(pool_, layout, op.new_kv.cols, store_new_kv);

  const Index padded = round_up(layout.max_keys, simd::kMaxLanes);
  const Tensor keys = temporary(pool_.size(), padded * Index{sizeof(void*)}, DType::kInt8);
  const Tensor scores = temporary(pool_.size(), padded * op.rule->heads, DType::kFloat32);
  attend_in_blocks(op);
  for_each_query(pool_, layout, op.kv.cols, [&](const ops::AttentionSpan& span, int query, int thread) {
    if (takes_blocks(op, span)) return;
    if (stores_own) store_new_kv(span, query, thread);
    simd::attend(op, span, query, {keys.row<const void*>(thread), scores.row<float>(thread)});
  });
}

}  // namespace tolka::cpu
