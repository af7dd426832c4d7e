// The output layer, fused with what is wanted of it, so that no caller ever holds the logits.
#pragma once

#include "ops/norm.h"

namespace tolka::ops {

struct OutputLayer {
  const Norm* norm = nullptr;  // Optional.
  const Weights* weights = nullptr;
  float cap = 0;  // If not 0, the logits' soft cap.
};

struct Bans {
  Tensor tokens;             // Optional: int32, banned in every row. Rising, with no repeats.
  Tensor by_row;             // Optional: int32 [rows, 1]. One more token, or kNone, or kSpareRow.
  bool renormalize = false;  // Whether the other tokens' probabilities then sum to 1.
};

// Each row's likeliest tokens, best first, and the lower first at a tie. A row whose logits are not numbers
// has none. A row that samples has just the token that it drew, with the log-probability that the model gives
// it.
struct TopTokens {
  Tensor input;  // float32 [rows, width].
  OutputLayer layer;
  Bans bans;
  int count = 1;
  Tensor output;  // [rows] of `count` Candidate records. Spare rows are left undefined.
  Tensor draws;   // Optional: a Draw record for each row.

  // For back ends that read the draws on the host.
  bool samples(Index row) const { return draws && draws.row<Draw>(row)->temperature > 0; }
};

// The log-probability of one given token in each row.
struct TokenScores {
  Tensor input;  // float32 [rows, width].
  OutputLayer layer;
  Tensor tokens;  // int32 [rows, 1].
  Tensor output;  // float32 [rows, 1].
};

Tensor top_tokens(Backend& backend, const Tensor& input, const OutputLayer& layer, const Bans& bans,
                  int count, const Tensor& draws = {});
Tensor token_scores(Backend& backend, const Tensor& input, const OutputLayer& layer, const Tensor& tokens);

// Of equal ones, the lower token.
inline bool is_better(const Candidate& a, const Candidate& b) {
  return a.log_probability > b.log_probability ||
         (a.log_probability == b.log_probability && a.token < b.token);
}

// Puts a candidate that is better than the last of a sorted list into it.
inline void insert_candidate(Candidate* best, int count, Candidate candidate) {
  int place = count - 1;
  for (; place > 0 && is_better(candidate, best[place - 1]); --place) best[place] = best[place - 1];
  best[place] = candidate;
}

void reference(const TopTokens& op);
void reference(const TokenScores& op);

}  // namespace tolka::ops
