// Says where in its source each word of a translation comes from.
#pragma once

#include <string>

#include "api/translation/span.h"
#include "text/tokenizer.h"
#include "tolka/translator.h"

namespace tolka::api {

struct Word {
  struct Origin {
    Span span;
    float share;  // A word's shares sum to 1, unless it has none.
  };
  std::string gap;  // The white space before it.
  std::string text;
  std::vector<Origin> origins = {};
  Span copy = {};  // If not empty, this much of the source takes the place of the text.
};

float share_within(const Word& word, Span span);

// A mark of punctuation is a word of its own, and a word also ends at each of the `cuts`, which rise. White
// space at the end is the gap of a word with no text.
std::vector<Word> words_of(std::string_view text, const std::vector<size_t>& cuts = {});

struct Tokenizers {
  const text::Tokenizer& source;
  const text::Tokenizer& target;
  size_t leading_tokens;  // That the model puts before each source.
};

// Gives the translation's words their origins, by its alignments.
void align(std::vector<Word>& words, std::string_view source, const Translation& translation,
           const Tokenizers& tokenizers);

// A stretch of a source, and its translation.
struct Link {
  Span source;
  Span target;
};

// The same with no alignments. A word comes from within its innermost link: from the same word if that is
// there once, and else from the same share of the way through.
void estimate_origins(std::vector<Word>& words, std::string_view source, const std::vector<Link>& links);

}  // namespace tolka::api
