#include "ops/output.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "ops/linear.h"
#include "ops/search/sampling.h"
#include "ops/soft_cap.h"

namespace tolka::ops {
namespace {

void check_layer(const char* op, const Tensor& input, const OutputLayer& layer, const Tensor& by_row) {
  require(input.cols == layer.weights->inputs, "{}: the input has {} columns, but the weights take {}", op,
          input.cols, layer.weights->inputs);
  require(!by_row || by_row.rows == input.rows, "{}: {} tokens for {} rows", op, by_row.rows, input.rows);
  check_norm(op, input, layer.norm);
}

std::vector<double> reference_logits(const Tensor& input, Index row, const OutputLayer& layer) {
  std::vector<double> logits = reference_gemm(reference_row(input, row, layer.norm), *layer.weights);
  for (double& logit : logits) logit = soft_capped(logit, layer.cap);
  return logits;
}

double log_sum_exp(const std::vector<double>& logits) {
  const double largest = *std::max_element(logits.begin(), logits.end());
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

}  // namespace

Tensor top_tokens(Backend& backend, const Tensor& input, const OutputLayer& layer, const Bans& bans,
                  int count, const Tensor& draws) {
  check_layer("top_tokens", input, layer, bans.by_row);
  require(!draws || draws.rows == input.rows, "top_tokens: {} draws for {} rows", draws.rows, input.rows);
  require(count >= 1 && count <= kMaxCandidates, "top_tokens: cannot give {} tokens; the limit is {}", count,
          kMaxCandidates);
  const TopTokens op{
      input, layer, bans, count, backend.temporary(input.rows, Index{2} * count, DType::kInt32), draws};
  backend.run(op);
  return op.output;
}

Tensor token_scores(Backend& backend, const Tensor& input, const OutputLayer& layer, const Tensor& tokens) {
  check_layer("token_scores", input, layer, tokens);
  const TokenScores op{input, layer, tokens, backend.temporary(input.rows, 1, DType::kFloat32)};
  backend.run(op);
  return op.output;
}

void reference(const TopTokens& op) {
  for (Index row = 0; row < op.input.rows; ++row) {
    const int own_ban = op.bans.by_row ? op.bans.by_row.as<int>()[row] : kNone;
    if (own_ban == kSpareRow) continue;
    std::vector<double> logits = reference_logits(op.input, row, op.layer);
    double normalizer = log_sum_exp(logits);
    for (Index i = 0; i < op.bans.tokens.rows; ++i) logits[op.bans.tokens.as<int>()[i]] = -HUGE_VAL;
    if (own_ban != kNone) logits[own_ban] = -HUGE_VAL;
    if (op.bans.renormalize) normalizer = log_sum_exp(logits);
    if (op.samples(row)) {
      const std::vector<float> narrowed(logits.begin(), logits.end());
      std::vector<float> scratch(logits.size());
      const int drawn = draw_token(narrowed.data(), static_cast<int>(logits.size()), *op.draws.row<Draw>(row),
                                   scratch.data());
      for (int token = 0; token < static_cast<int>(logits.size()); ++token) {
        if (token != drawn) logits[token] = -HUGE_VAL;
      }
    }
    for (int rank = 0; rank < op.count; ++rank) {
      const auto best = std::max_element(logits.begin(), logits.end());
      const auto score = static_cast<float>(*best - normalizer);
      op.output.row<Candidate>(row)[rank] = std::isfinite(score)
                                                ? Candidate{score, static_cast<int>(best - logits.begin())}
                                                : Candidate{-INFINITY, kNone};
      *best = -HUGE_VAL;
    }
  }
}

void reference(const TokenScores& op) {
  for (Index row = 0; row < op.input.rows; ++row) {
    const std::vector<double> logits = reference_logits(op.input, row, op.layer);
    op.output.as<float>()[row] = static_cast<float>(logits[op.tokens.as<int>()[row]] - log_sum_exp(logits));
  }
}

}  // namespace tolka::ops
