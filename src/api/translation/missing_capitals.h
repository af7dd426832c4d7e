#pragma once

#include <mutex>

#include "text/tokenizer.h"

namespace tolka::api {

// A vocabulary may have a small letter and lack its capital, as T5's does with Ä and Ö. The model has then
// learnt to write its unknown token for the capital. Which one is meant shows in the pieces that have the
// small letter:
// "<unk>ffnen" is "Öffnen" because there is a piece "öffnen".
class MissingCapitals {
 public:
  explicit MissingCapitals(const text::Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  // The capital that starts a word which goes on with `rest`, or 0 if the vocabulary does not tell.
  char32_t before(std::string_view rest) const;

 private:
  struct Letter {
    char32_t capital;
    std::vector<std::string_view> continuations;  // What follows it in some piece. Sorted.
  };

  void collect() const;

  const text::Tokenizer& tokenizer_;
  mutable std::once_flag is_collected_;  // Most models never need it.
  mutable std::vector<Letter> letters_;
};

}  // namespace tolka::api
