#include "model/shortlist.h"

#include <algorithm>
#include <cstdint>

namespace tolka::model {

std::vector<int> Shortlist::tokens_for(const std::vector<int>& source, int vocabulary) const {
  std::vector<std::uint64_t> listed((vocabulary + 63) / 64);
  int count = 0;
  const auto add_one = [&](int token) {
    std::uint64_t& word = listed[token / 64];
    count += static_cast<int>(~word >> token % 64 & 1);
    word |= std::uint64_t{1} << token % 64;
  };
  const auto add = [&](const std::vector<int>& tokens) {
    for (const int token : tokens) {
      if (token >= 0 && token < vocabulary) add_one(token);
    }
  };
  add(always);
  if (copies_source) add(source);
  for (auto first = source.begin(); first != source.end(); ++first) {
    if (static_cast<size_t>(*first) < by_token.size()) add(by_token[*first]);
    std::vector<int> sequence{*first};
    for (auto next = first + 1; next != source.end(); ++next) {
      sequence.push_back(*next);
      const auto found = by_sequence.lower_bound(sequence);
      if (found == by_sequence.end() || found->first.size() < sequence.size() ||
          !std::equal(sequence.begin(), sequence.end(), found->first.begin())) {
        break;
      }
      if (found->first.size() == sequence.size()) add(found->second);
    }
  }
  for (int token = 0; token < vocabulary && count % multiple != 0; ++token) add_one(token);
  std::vector<int> tokens;
  tokens.reserve(count);
  for (size_t i = 0; i < listed.size(); ++i) {
    for (std::uint64_t word = listed[i]; word != 0; word &= word - 1)
      tokens.push_back(static_cast<int>(64 * i) + __builtin_ctzll(word));
  }
  return tokens;
}

}  // namespace tolka::model
