#pragma once

#include <memory>

#include "core/files.h"
#include "text/piece_table.h"
#include "text/stages/added_tokens.h"
#include "text/tokenizer.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace tolka::text {

// Encodes and decodes as transformers' Marian and T5 tokenizers do.
class SentencePieceTokenizer final : public Tokenizer {
 public:
  // `model` is the contents of `file`, a SentencePiece model. `vocabulary` gives the model's ids, as Marian's
  // does, and may hold pieces that `model` lacks. Without it, SentencePiece's own ids are used.
  // `clean_up_spaces` is tokenizer_config.json's clean_up_tokenization_spaces. `added` are found in a
  // text before the rest is cut.
  SentencePieceTokenizer(std::string_view model, const Path& file, std::optional<PieceList> vocabulary,
                         bool clean_up_spaces, const std::vector<AddedToken>& added = {});
  // With SentencePiece's own ids, and spaces cleaned up.
  explicit SentencePieceTokenizer(const Path& file);

  // Adds no end token. Pieces that the vocabulary lacks become <unk>. Text such as "</s>" stays text, but for
  // a language tag of the vocabulary, such as ">>deu<<", at the very start.
  Tokens encode(std::string_view text) const override;
  // The stretches of the text that encode() makes the unknown token of, in order.
  std::vector<std::string> unknown_parts(std::string_view text) const;
  // The result has no CR or LF.
  std::string decode(const Tokens& tokens) const override;
  std::string_view bytes_of(int32_t id) const override;

  std::optional<int32_t> find(std::string_view piece) const override { return list_.table.find(piece); }
  const std::vector<std::string>& pieces() const override { return list_.table.pieces(); }

 private:
  void add(const std::vector<AddedToken>& added, const Path& file);
  void encode_plain(std::string_view text, Tokens& tokens) const;
  std::string surface_of(const std::string& piece, int id) const;  // `id` is the model's.
  std::optional<int32_t> take_language_tag(std::string_view& text) const;

  std::shared_ptr<const sentencepiece::SentencePieceProcessor> processor_;
  bool has_own_vocabulary_;
  bool clean_up_spaces_;
  PieceList list_;
  AddedTokens added_;
  std::vector<std::string> surfaces_;  // What each model id adds to decoded text.
  std::vector<int32_t> model_ids_;     // By SentencePiece id.
};

}  // namespace tolka::text
