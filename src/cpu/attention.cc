#include "ops/attention.h"

#include "cpu/flash_attention.h"
#include "cpu/simd/kernels.h"
#include "cpu/simd/training.h"
#include "ops/align.h"

namespace tolka::cpu {
namespace {

// Calls body(span, query, thread) for the first count(span) queries of each span. `width` is what each costs,
// in values.
template <typename Count, typename Body>
void for_each_query(ThreadPool& pool, const ops::AttentionLayout& layout, Index width, const Count& count,
                    const Body& body) {
  constexpr Index kTaskValues = 64 << 10;
  const auto* spans = layout.spans.as<ops::AttentionSpan>();
  Index total = 0;
  for (Index i = 0; i < layout.spans.rows; ++i) total += count(spans[i]);
  const Index grain = pool.grain_for(total, ceil_div(kTaskValues, std::max<Index>(width, 1)));
  pool.run(total, grain, [&](Index first, Index last, int thread) {
    for (const ops::AttentionSpan* span = spans; last > 0; ++span) {
      const Index queries = count(*span);
      for (Index query = std::max<Index>(first, 0); query < std::min(last, queries); ++query)
        body(*span, static_cast<int>(query), thread);
      first -= queries;
      last -= queries;
    }
  });
}

int all_queries(const ops::AttentionSpan& span) {
  return span.queries;
}

}  // namespace

void CpuBackend::run(const ops::Align& op) {
  // A GEMM pays for one head over a source as long as a sound.
  constexpr int kLeastKeys = 512;
  const auto takes_gemm = [&](const ops::AttentionSpan& span) {
    return span.keys >= kLeastKeys && op.heads == 1 && !op.layout->slots && op.kv.dtype == DType::kFloat32;
  };
  if (op.layout->spans.rows == 0) return;
  for_each_query(pool_, *op.layout, op.queries.cols * op.layout->spans.as<ops::AttentionSpan>()->keys,
                 all_queries, [&](const ops::AttentionSpan& span, int query, int /*thread*/) {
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
  if (op.logsumexp) return attend_for_training(op);
  const ops::AttentionLayout& layout = *op.layout;
  if (layout.spans.rows == 0) return;
  const auto* spans = layout.spans.as<ops::AttentionSpan>();
  const auto count_short = [&](const ops::AttentionSpan& span) { return short_queries(op, span); };
  const bool has_long = std::any_of(spans, spans + layout.spans.rows, [&](const ops::AttentionSpan& span) {
    return count_short(span) < span.queries;
  });
  const auto store_new_kv = [&](const ops::AttentionSpan& span, int query, int /*thread*/) {
    simd::store_row(op.new_kv.row<float>(span.first_query + query), op.new_kv.cols, op.kv.dtype,
                    op.kv.row(ops::key_row(layout, span, span.keys - span.queries + query)));
  };
  // A lone query is the only reader of its own key, so it can store that itself.
  const bool stores_own = op.new_kv && layout.max_queries == 1 && !has_long;
  if (op.new_kv && !stores_own) for_each_query(pool_, layout, 8 * op.new_kv.cols, all_queries, store_new_kv);
  if (has_long) flash_attention(*this, op);

  const Index padded = round_up(kFewKeys, simd::kMaxLanes);
  const Tensor keys = temporary(pool_.size(), padded * Index{sizeof(void*)}, DType::kInt8);
  const Tensor scores = temporary(pool_.size(), padded * op.rule->heads, DType::kFloat32);
  constexpr Index kSoftmaxKeys = 3;  // As many keys cost what a query's softmax and output do.
  const Index cost = std::max(op.queries.cols, op.kv.cols) * (std::min(spans->keys, kFewKeys) + kSoftmaxKeys);
  for_each_query(pool_, layout, cost, count_short,
                 [&](const ops::AttentionSpan& span, int query, int thread) {
                   if (stores_own) store_new_kv(span, query, thread);
                   simd::attend(op, span, query, {keys.row<const void*>(thread), scores.row<float>(thread)});
                 });
}

}  // namespace tolka::cpu
