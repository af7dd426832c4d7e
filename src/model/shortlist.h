#pragma once

#include <map>
#include <vector>

namespace tolka::model {

// The target tokens that each piece of source may bring.
struct Shortlist {
  std::vector<int> always;
  std::vector<std::vector<int>> by_token;                    // It may be shorter than the vocabulary.
  std::map<std::vector<int>, std::vector<int>> by_sequence;  // Of two tokens or more.
  bool copies_source = false;                                // For a shared vocabulary.
  // Marian fills a list up to a multiple of 8 with the lowest tokens that it lacks.
  int multiple = 1;

  // Rising, with no repeats.
  std::vector<int> tokens_for(const std::vector<int>& source, int vocabulary) const;
};

}  // namespace tolka::model
