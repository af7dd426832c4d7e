#pragma once

#include <string>
#include <vector>

namespace tolka {

/// One of a model's own units of text.
struct Token {
  /// As the vocabulary spells it.
  std::string piece;
  /// Natural logarithm.
  float log_probability = 0;
  /// If asked for: the attention that it gave to the source's tokens from `first_source` on. It sums to 1.
  std::vector<float> alignment;
  int first_source = 0;
};

}  // namespace tolka
