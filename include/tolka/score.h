#pragma once

#include <cstdint>
#include <vector>

namespace tolka {

struct Score {
  /// Natural logarithm, summed over the tokens. For a translation that includes its end token.
  double log_probability = 0;
  /// The number of the tokens, without an end token.
  std::int64_t token_count = 0;
  /// The terms of that sum.
  std::vector<float> token_scores;
};

}  // namespace tolka
