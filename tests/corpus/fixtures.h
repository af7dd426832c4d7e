#pragma once

#include <sstream>

#include "corpus/batches.h"
#include "support/scratch.h"
#include "text/tokenizer.h"

namespace tolka::corpus {

using Ids = std::vector<int>;

// Text is decimal ids with white space between.
class NumberTokenizer : public text::Tokenizer {
 public:
  explicit NumberTokenizer(int size = 1000) : pieces_(size) { pieces_[0] = "<|endoftext|>"; }

  text::Tokens encode(std::string_view text) const override {
    std::istringstream stream{std::string(text)};
    text::Tokens tokens;
    for (int id = 0; stream >> id;) tokens.push_back(id);
    return tokens;
  }
  std::string decode(const text::Tokens& /*tokens*/) const override { return ""; }
  std::string_view bytes_of(int32_t /*id*/) const override { return ""; }
  std::optional<int32_t> find(std::string_view /*piece*/) const override { return std::nullopt; }
  const std::vector<std::string>& pieces() const override { return pieces_; }

 private:
  std::vector<std::string> pieces_;
};

inline bool operator==(const Example& a, const Example& b) {
  return a.source == b.source && a.target == b.target && a.weights == b.weights;
}

inline bool operator==(const Batch& a, const Batch& b) {
  return a.examples == b.examples && a.next.epoch == b.next.epoch && a.next.example == b.next.example;
}

// The next `count` examples. The rest of the last batch is dropped.
inline std::vector<Example> take_examples(Batches& batches, size_t count) {
  std::vector<Example> examples;
  while (examples.size() < count) {
    Batch batch = batches.next().value();
    for (Example& example : batch.examples) examples.push_back(std::move(example));
  }
  examples.resize(count);
  return examples;
}

}  // namespace tolka::corpus
