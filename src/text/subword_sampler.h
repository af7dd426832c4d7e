#pragma once

#include <unordered_map>

#include "core/files.h"
#include "text/tokenizer.h"

namespace tolka::text {

// Cuts text into a SentencePiece model's pieces in a random way, to train on. The library's own sampling
// draws from one generator for each thread, so a run that used it could be neither repeated nor resumed.
class SubwordSampler {
 public:
  // `model` is the contents of `file`. A unigram model's segmentations are drawn in proportion to their
  // probabilities to the power `alpha`. A BPE model skips each merge with the probability `alpha`.
  SubwordSampler(std::string_view model, const Path& file, float alpha);
  SubwordSampler(const SubwordSampler&) = delete;
  SubwordSampler& operator=(const SubwordSampler&) = delete;

  // Another segmentation of the same text, which depends on the arguments alone. Tokens are SentencePiece's
  // own ids. Bytes, special tokens and the user's symbols stay as they are.
  Tokens sample(const Tokens& tokens, uint64_t seed) const;

  // For each of `tokens`, the range [first, last) of its `sample` that shares any of its text.
  std::vector<std::pair<int, int>> overlaps(const Tokens& tokens, const Tokens& sample) const;

 private:
  class Random;

  bool is_text(int32_t id) const { return static_cast<size_t>(id) < pieces_.size() && !pieces_[id].empty(); }
  // Both give nothing if a character has no piece. `starts` are those of the characters, and the end.
  Tokens draw_path(std::string_view text, const std::vector<size_t>& starts, Random& random) const;
  Tokens draw_merges(std::string_view text, const std::vector<size_t>& starts, Random& random) const;

  float alpha_;
  bool merges_ = false;
  std::vector<std::string> pieces_;  // Empty for those that stay.
  std::vector<float> scores_;
  std::unordered_map<std::string_view, int32_t> ids_;  // With -1 for what only starts a piece.
};

}  // namespace tolka::text
