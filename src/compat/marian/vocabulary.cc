#include "compat/marian/vocabulary.h"

#include <sentencepiece_processor.h>

#include <algorithm>

#include "formats/containers/file_bytes.h"
#include "text/unicode.h"

namespace tolka::compat::marian {

Vocabulary::Vocabulary(const Path& file, const text::Tokenizer& tokenizer, bool as_pieces)
    : words_({text::PieceTable(tokenizer.pieces()), tokenizer.find("<unk>").value_or(0), {"</s>"}}) {
  if (!as_pieces && (file.extension() == ".gz" ? file.stem() : file).extension() == ".spm")
    rules_ = text::load_sentencepiece(formats::FileBytes::open(file).bytes, file);
}

text::Tokens Vocabulary::encode(const std::string& text) const {
  if (!rules_) return words_.encode(text);
  text::Tokens tokens;
  require(rules_->Encode(text, &tokens).ok(), "SentencePiece cannot encode \"{}\"", printable(text));
  return tokens;
}

std::string Vocabulary::decode(text::Tokens tokens) const {
  if (!rules_) return words_.decode(tokens);
  // A model may have more rows than its vocabulary has pieces.
  const auto is_spare = [&](int token) { return token >= rules_->GetPieceSize(); };
  tokens.erase(std::remove_if(tokens.begin(), tokens.end(), is_spare), tokens.end());
  std::string text;
  require(rules_->Decode(tokens, &text).ok(), "SentencePiece cannot decode a translation");
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text::repair_utf8(text);
}

}  // namespace tolka::compat::marian
