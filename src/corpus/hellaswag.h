#pragma once

#include <array>
#include <string>
#include <vector>

namespace tolka::text {
class Tokenizer;
}

namespace tolka::corpus {

// A model's answer is the ending whose tokens have the lowest mean loss after the context.
struct HellaSwagItem {
  std::vector<int> context;                 // With no end-of-text token before it. Never empty.
  std::array<std::vector<int>, 4> endings;  // Each tokenized after a space. Never empty.
  int answer = 0;
};

// Reads JSON Lines with the fields ctx, endings and label, or the tokenized file that llm.c makes of them.
std::vector<HellaSwagItem> read_hellaswag(const std::string& path, const text::Tokenizer& tokenizer);
// Only the latter, which needs no tokenizer.
std::vector<HellaSwagItem> read_tokenized_hellaswag(const std::string& path, int vocabulary_size);

}  // namespace tolka::corpus
