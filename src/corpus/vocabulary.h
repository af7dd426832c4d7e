#pragma once

#include <string>
#include <vector>

namespace tolka::corpus {

constexpr int kLearntEndId = 0;      // </s>
constexpr int kLearntUnknownId = 1;  // <unk>

// Learns a SentencePiece BPE model from `lines`, and returns the contents of its file. It has `size` pieces,
// or as many as the text yields if that is fewer. Every character gets a piece, unless that would take more
// than three quarters of them; then the rarest are left to <unk>.
//
// It cannot be cancelled, and takes minutes for a large vocabulary and a full sample.
std::string learn_vocabulary(std::vector<std::string> lines, int size);

// The same with the special ids above and otherwise SentencePiece's defaults, a unigram model among them.
// `flags`, such as "--byte_fallback=true", go to its trainer.
std::string learn_vocabulary_by_flags(std::vector<std::string> lines, int size, const std::string& flags);

}  // namespace tolka::corpus
