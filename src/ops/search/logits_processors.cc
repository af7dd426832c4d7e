#include "ops/search/logits_processors.h"

#include <algorithm>

#include "ops/linear.h"
#include "ops/soft_cap.h"

namespace tolka::ops {

LogitsContext ProcessedTopTokens::context() const {
  return {state->slot_table.as<int>(),
          state->slot_table.stride,
          state->slot_tokens.as<int>(),
          bans.tokens.as<int>(),
          static_cast<int>(bans.tokens.rows),
          bans.renormalize ? 1 : 0,
          gathered ? 1 : 0,
          static_cast<int>(members.front().layer.weights->outputs)};
}

Tensor logits(Backend& backend, const Tensor& input, const OutputLayer& layer) {
  const Weights& weights = *layer.weights;
  const bool is_plain = weights.matrix && !weights.packed;
  Tensor output =
      backend.temporary(input.rows, is_plain ? weights.matrix.rows : weights.outputs, DType::kFloat32);
  backend.run(Linear{input, &weights, {layer.norm, {}}, {}, output});
  if (layer.cap != 0) backend.run(SoftCap{output, layer.cap});
  return output;
}

void best_columns(const float* scores, int count, Candidate* best, int wanted) {
  std::fill_n(best, wanted, Candidate{-INFINITY, kNone});
  float bar = -INFINITY;
  for (int column = 0; column < count; ++column) {
    if (!(scores[column] > bar)) continue;
    insert_candidate(best, wanted, {scores[column], column});
    bar = best[wanted - 1].log_probability;
  }
}

void choose_columns(const ProcessedTopTokens& op, Index row, const float* scores, int count, float* scratch) {
  auto* best = op.output.row<Candidate>(row);
  const bool samples = op.draws && op.draws.row<Draw>(row)->temperature > 0;
  if (!samples) return best_columns(scores, count, best, op.count);
  std::fill_n(best, op.count, Candidate{-INFINITY, kNone});
  const int drawn = draw_token(scores, count, *op.draws.row<Draw>(row), scratch);
  if (drawn != kNone) best[0] = {scores[drawn], drawn};
}

float OneThread::largest(const float* values, int count) {
  return count > 0 ? *std::max_element(values, values + count) : -INFINITY;
}

float OneThread::log_sum_exp(const float* values, int count) {
  const double top = largest(values, count);
  if (top == -HUGE_VAL) return -INFINITY;
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += std::exp(values[i] - top);
  return static_cast<float>(top + std::log(sum));
}

void reference(Backend& backend, const ProcessedTopTokens& op) {
  std::vector<Tensor> all;
  all.reserve(op.members.size());
  for (const ProcessedTopTokens::Member& member : op.members)
    all.push_back(logits(backend, member.input, member.layer));
  const Tensor room = backend.temporary(2, all.front().cols, DType::kFloat32);
  for (Index row = 0; row < op.rows.rows; ++row) process_on_host<OneThread>(op, all, row, room);
}

}  // namespace tolka::ops
