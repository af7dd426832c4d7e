#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "corpus/pair_reader.h"

namespace tolka::distill {

// Finds words that surely translate each other, by how often they meet in a corpus's first pairs.
class WordPairs {
 public:
  static std::deque<corpus::TextPair> read_sample(corpus::PairReader& reader);
  explicit WordPairs(const std::deque<corpus::TextPair>& sample);

  // A word of each line, which that line has only once. In the source's order.
  std::vector<std::pair<std::string_view, std::string_view>> find(const corpus::TextPair& pair);
  // Whether the sample has each of these ASCII characters, so that a vocabulary has them too.
  bool has_characters(std::string_view text) const;

 private:
  static constexpr int kNone = -1;
  static constexpr int kUnknown = -2;

  int translation_of(int source_word);

  std::unordered_map<std::string, int> source_words_;
  std::unordered_map<std::string, int> target_words_;
  std::vector<std::vector<int>> lines_of_sources_;  // By source word.
  std::vector<int> translations_;                   // Likewise, once they are asked for.
  std::vector<std::vector<int>> target_lines_;      // Their distinct words.
  std::vector<int> target_counts_;                  // Of the lines that have each.
  std::array<bool, 128> characters_{};
};

}  // namespace tolka::distill
