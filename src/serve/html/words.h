// Says where in its source each word of a translation comes from.
#pragma once

#include <string>
#include <vector>

#include "text/tokenizer.h"
#include "tolka/translator.h"

namespace tolka::serve::html {

// Bytes of a text.
struct Span {
  size_t start = 0;
  size_t end = 0;
};

struct Word {
  struct Origin {
    Span span;
    float share;  // A word's shares sum to 1, unless it has none.
  };
  std::string gap;  // The white space before it.
  std::string text;
  std::vector<Origin> origins;
};

// A mark of punctuation is a word of its own. The words have no origins.
std::vector<Word> words_of(std::string_view text);

struct Tokenizers {
  const text::Tokenizer& source;
  const text::Tokenizer& target;
  size_t leading_tokens;  // That the model puts before each source.
};

// The translation must have alignments.
std::vector<Word> aligned_words(std::string_view source, const Translation& translation,
                                const Tokenizers& tokenizers);

}  // namespace tolka::serve::html
