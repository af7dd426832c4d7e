// The chance that each source token of a pair translates each target token.
#pragma once

#include "distill/link_counts.h"

namespace tolka::distill {

// Both are [source tokens, target tokens].
struct LinkChances {
  std::vector<float> of_targets;  // A target's chances sum to at most 1; the rest is that it has no source.
  std::vector<float> of_sources;  // The same the other way.
};

struct LinkModel {
  const LinkCounts* counts;  // Null at first, when all tokens are alike.
  // Each token's share of its side of the corpus.
  const std::vector<float>& source_shares;
  const std::vector<float>& target_shares;
  // Without it, this is IBM's model 1. With it, a hidden Markov model whose jumps have fixed chances.
  bool follows_order;

  LinkChances operator()(const std::vector<int>& source, const std::vector<int>& target) const;
};

}  // namespace tolka::distill
