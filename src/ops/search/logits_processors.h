// The output layer for the rows that need all their logits at once: those under controls, or of an ensemble.
#pragma once

#include "ops/output.h"
#include "ops/search/processor_rules.h"
#include "ops/search/sampling.h"
#include "ops/search/step.h"

namespace tolka::ops {

// Like TopTokens, after processor_rules.h has been applied.
struct ProcessedTopTokens {
  struct Member {
    Tensor input;  // float32 [rows, width].
    OutputLayer layer;
    float weight = 1;
  };

  std::vector<Member> members;  // From 1 to kMaxMembers, with one vocabulary.
  const SearchState* state = nullptr;
  Tensor rows;            // ProcessedRow records.
  Bans bans;              // A row with a ban of its own is barred from all its ends.
  bool gathered = false;  // The layers hold only the rows' one shortlist; see Backend::gather().
  int count = 1;
  Tensor output;    // [rows] of `count` Candidate records.
  Tensor progress;  // PhraseProgress records.
  Tensor draws;     // Optional.
  // Optional: [rows] of kMaxLikeliest Candidate records, best first, whether or not the row samples.
  Tensor likeliest = {};

  LogitsContext context() const;
};

// Each row's logits, in float32. Columns beyond the vocabulary may follow.
Tensor logits(Backend& backend, const Tensor& input, const OutputLayer& layer);

// Fills `best` from final scores. Columns stand in for tokens.
void best_columns(const float* scores, int count, Candidate* best, int wanted);
// The same for the op's output, or one that is drawn.
void choose_columns(const ProcessedTopTokens& op, Index row, const float* scores, int count, float* scratch);

// One row on the host, from each member's logits, which it overwrites. `room` is [2, vocabulary].
template <typename Threads>
void process_on_host(const ProcessedTopTokens& op, const std::vector<Tensor>& logits, Index row,
                     const Tensor& room) {
  const int own_ban = op.bans.by_row.as<int>()[row];
  if (own_ban == kSpareRow) return;
  const Threads threads;
  const LogitsContext context = op.context();
  const RowProcessors<Threads> processors(threads, context, *op.rows.row<ProcessedRow>(row));
  auto* scores = room.row<float>(0);
  const ShiftedScores sum = processors.combine(
      static_cast<int>(logits.size()), [&](int i) { return logits[i].row<float>(row); },
      [&](int i) { return op.members[i].weight; }, scores);
  processors.finish(sum, own_ban != kNone, scores, *op.progress.row<PhraseProgress>(row));
  choose_columns(op, row, scores, context.count, room.row<float>(1));
  const auto name_tokens = [&](Candidate* best, int count) {
    for (int i = 0; i < count && best[i].token != kNone; ++i)
      best[i].token = processors.token_of(best[i].token);
  };
  name_tokens(op.output.row<Candidate>(row), op.count);
  if (!op.likeliest) return;
  best_columns(scores, context.count, op.likeliest.row<Candidate>(row), kMaxLikeliest);
  name_tokens(op.likeliest.row<Candidate>(row), kMaxLikeliest);
}

// A row's threads, when there is only one, with plain loops.
struct OneThread {
  static constexpr int kInFlight = 1;

  static constexpr int rank() { return 0; }
  static constexpr int size() { return 1; }
  static void sync() {}
  template <typename Holds>
  static int count_if(int count, const Holds& holds) {
    int found = 0;
    for (int i = 0; i < count; ++i) found += holds(i) ? 1 : 0;
    return found;
  }
  static float largest(const float* values, int count);
  static float log_sum_exp(const float* values, int count);
};

void reference(Backend& backend, const ProcessedTopTokens& op);

}  // namespace tolka::ops
