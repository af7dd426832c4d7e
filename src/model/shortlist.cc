#include "model/shortlist.h"

#include <algorithm>

namespace tolka::model {

std::vector<int> Shortlist::tokens_for(const std::vector<int>& source, int vocabulary) const {
  std::vector<bool> listed(vocabulary);
  int count = 0;
  const auto add = [&](const std::vector<int>& tokens) {
    for (const int token : tokens) {
      if (token < 0 || token >= vocabulary || listed[token]) continue;
      listed[token] = true;
      ++count;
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
  std::vector<int> tokens;
  for (int token = 0, missing = (multiple - count % multiple) % multiple; token < vocabulary; ++token) {
    if (listed[token] || missing-- > 0) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace tolka::model
