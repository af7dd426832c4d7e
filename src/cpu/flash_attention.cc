// How threads share flash attention. Many queries are cut into blocks, for one key head at a time. A few
// queries take all their key heads together, and so read each slot of the KV cache once; if that is a large
// share of the op, threads split its keys. No choice here changes a result.

#include "cpu/flash_attention.h"

#include "cpu/simd/flash_attention.h"

namespace tolka::cpu {
namespace {

using simd::FlashTask;

constexpr Index kMaxRows = 192;  // Of a task, whose scratch then stays in L2.
constexpr Index kFewRows = 48;  // Of one key head. With more, gathering the keys is a small part of the work.
constexpr Index kGatheringRows = 4;      // As many rows cost what gathering a key head does.
constexpr Index kStartingKeys = 12;      // As many keys cost what starting and finishing a row does.
constexpr Index kLeastShared = 3 << 13;  // Of cost(): about what sharing a loop takes.
constexpr Index kPiecesPerThread = 4;

// A task, or if it is split, one block of it.
struct Piece {
  FlashTask task;
  Index block = 0;
  Index partials = -1;  // The row that those start at, if it is split.
};

class FlashPlan {
 public:
  FlashPlan(const ops::Attention& op, int threads) : rule_(*op.rule), threads_(threads) {
    std::vector<FlashTask> wholes;
    Index total = 0;
    for (Index i = 0; i < op.layout->spans.rows; ++i) {
      const ops::AttentionSpan& span = *op.layout->spans.row<ops::AttentionSpan>(i);
      const int first = short_queries(op, span);
      if (first == span.queries) continue;
      total += cost(wholes.emplace_back(
          FlashTask{&span, first, span.queries - first, 0, rule_.kv_heads, 0, rule_.heads / rule_.kv_heads}));
    }
    is_shared = threads > 1 && total >= kLeastShared;
    for (const FlashTask& whole : wholes) {
      const bool is_large = is_shared && cost(whole) * kPiecesPerThread * threads > total;
      const bool has_many_rows = whole.rows() > kFewRows * rule_.kv_heads;
      const Index threads_per_head = threads / (whole.kv_heads * static_cast<Index>(wholes.size()));
      const bool by_rows = is_large && only_rows_divide(whole);
      if (has_many_rows || (by_rows && whole.queries > 1)) {
        cut_queries(whole, is_large);
      } else if (by_rows && whole.members > 1 && threads_per_head > 1) {
        cut_members(whole, threads_per_head);
      } else {
        cut_heads(whole, is_large);
      }
    }
  }

  bool is_shared;
  std::vector<Piece> pieces;
  std::vector<Piece> splits;  // The first piece of each task that is split.
  Index partial_rows = 0;
  Index max_rows = 0;

 private:
  Index keys(const FlashTask& task) const {
    const auto [first, last] = ops::visible_keys(rule_, *task.span, task.span->keys - 1);
    return last - first;
  }

  Index cost(const FlashTask& task) const {
    return (task.rows() + kGatheringRows * task.kv_heads) * rule_.head_size * (keys(task) + kStartingKeys);
  }

  // Neither the key heads nor the blocks of keys would give each thread a fair share.
  bool only_rows_divide(const FlashTask& task) const {
    return task.kv_heads < threads_ && keys(task) < simd::kKeyBlock * 3 / 2;
  }

  void add(const Piece& piece) {
    pieces.push_back(piece);
    max_rows = std::max(max_rows, piece.task.rows());
  }

  // The last queries see the most keys, and go first, so that the threads end together.
  void cut_queries(const FlashTask& whole, bool is_large) {
    Index blocks = ceil_div(whole.queries * whole.members, kMaxRows);
    while (is_large && blocks * whole.kv_heads % threads_ != 0 &&
           blocks * whole.kv_heads < kPiecesPerThread * threads_)
      ++blocks;
    const Index step = ceil_div(whole.queries, blocks);
    for (Index head = 0; head < whole.kv_heads; ++head) {
      for (Index end = whole.queries; end > 0; end -= step) {
        const Index queries = std::min(step, end);
        add({{whole.span, whole.first_query + end - queries, queries, head, 1, 0, whole.members}});
      }
    }
  }

  // Of one query. Each part gathers the keys again, which pays only on threads that would be idle.
  void cut_members(const FlashTask& whole, Index parts) {
    const Index step = ceil_div(whole.members, parts);
    for (Index head = 0; head < whole.kv_heads; ++head) {
      for (Index member = 0; member < whole.members; member += step)
        add({{whole.span, whole.first_query, 1, head, 1, member, std::min(step, whole.members - member)}});
    }
  }

  void cut_heads(const FlashTask& whole, bool is_large) {
    const auto [first, last] = simd::key_blocks(rule_, whole);
    const bool by_heads = is_large && last - first < kPiecesPerThread * threads_;
    const Index parts = std::max<Index>(ceil_div(whole.rows(), kMaxRows), by_heads ? threads_ : 1);
    const Index step = ceil_div(whole.kv_heads, parts);
    const bool by_keys = is_large && last - first > 1 && !(by_heads && step * parts == whole.kv_heads);
    for (Index head = 0; head < whole.kv_heads; head += step) {
      const FlashTask task{
          whole.span, whole.first_query, whole.queries, head, std::min(step, whole.kv_heads - head),
          0,          whole.members};
      if (!by_keys) {
        add({task});
        continue;
      }
      splits.push_back({task, first, partial_rows});
      for (Index block = first; block < last; ++block, partial_rows += task.rows())
        add({task, block, partial_rows});
    }
  }

  const ops::AttentionRule& rule_;
  Index threads_;
};

}  // namespace

void flash_attention(CpuBackend& backend, const ops::Attention& op) {
  ThreadPool& pool = backend.pool();
  const FlashPlan plan(op, pool.size());
  const Tensor scratch =
      backend.temporary(pool.size(), simd::flash_scratch_floats(*op.rule, plan.max_rows), DType::kFloat32);
  const Tensor partials =
      backend.temporary(plan.partial_rows, simd::partial_floats(*op.rule), DType::kFloat32);
  const auto count = static_cast<Index>(plan.pieces.size());
  pool.run(count, plan.is_shared ? 1 : count, [&](Index first, Index last, int thread) {
    for (Index i = first; i < last; ++i) {
      const Piece& piece = plan.pieces[i];
      auto* own = scratch.row<float>(thread);
      piece.partials < 0
          ? simd::attend(op, piece.task, own)
          : simd::attend_block(op, piece.task, piece.block, partials.row<float>(piece.partials), own);
    }
  });
  pool.run(static_cast<Index>(plan.splits.size()), 1, [&](Index first, Index last, int thread) {
    for (Index i = first; i < last; ++i) {
      const Piece& split = plan.splits[i];
      simd::merge_blocks(op, split.task, partials.row<float>(split.partials), scratch.row<float>(thread));
    }
  });
}

}  // namespace tolka::cpu
