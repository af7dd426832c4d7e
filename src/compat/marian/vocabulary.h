#pragma once

#include "text/sentencepiece_file.h"
#include "text/word_tokenizer.h"

namespace tolka::compat::marian {

// One side's text as Marian takes and gives it: raw with an .spm vocabulary, and else pieces between spaces.
// Tolka's own tokenizers differ from that in language tags, in unknown pieces and in trimming.
class Vocabulary {
 public:
  // `tokenizer` was read from `file`. With `as_pieces`, even an .spm vocabulary's text is pieces.
  Vocabulary(const Path& file, const text::Tokenizer& tokenizer, bool as_pieces);

  // Adds no end token.
  text::Tokens encode(const std::string& text) const;
  // The result has no CR or LF.
  std::string decode(text::Tokens tokens) const;

 private:
  text::WordTokenizer words_;
  std::shared_ptr<const sentencepiece::SentencePieceProcessor> rules_;  // Null if text is pieces.
};

}  // namespace tolka::compat::marian
