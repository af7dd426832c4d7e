#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace tolka::metrics {

// Characters, or a number for each word.
using Symbols = std::u32string;

// Of texts whose words have spaces between them. Equal words get equal numbers.
std::vector<Symbols> number_words(const std::vector<std::string>& spaced);

// For n from 1 to `orders`: the hypothesis's n-grams that match. Each counts at most as often as the
// reference that has it most. The time is linear.
std::vector<Index> count_matches(std::u32string_view hypothesis,
                                 const std::vector<std::u32string_view>& references, int orders);

inline Index count_ngrams(std::u32string_view symbols, int n) {
  return std::max<Index>(static_cast<Index>(symbols.size()) - n + 1, 0);
}

}  // namespace tolka::metrics
