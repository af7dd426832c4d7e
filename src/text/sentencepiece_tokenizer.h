#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/files.h"
#include "text/tokenizer.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace tolka::text {

// Encodes and decodes as transformers' Marian and T5 tokenizers do.
class SentencePieceTokenizer final : public Tokenizer {
 public:
  // `vocabulary` maps pieces to model ids, as Marian's vocab.json does; it must hold <unk>, and may hold
  // pieces that the SentencePiece model lacks. When it is empty, SentencePiece's own ids are used.
  // `clean_up_spaces` is tokenizer_config.json's clean_up_tokenization_spaces: decoding drops a space before
  // punctuation and English contractions. By default it is on without a vocabulary, as for the original T5.
  explicit SentencePieceTokenizer(const Path& sentencepiece_model,
                                  std::unordered_map<std::string, int32_t> vocabulary = {},
                                  std::optional<bool> clean_up_spaces = std::nullopt);

  // Adds no end token. Pieces that the vocabulary lacks become <unk>. Text such as "</s>" stays text, but for
  // a language tag of the vocabulary, such as ">>deu<<", at the very start.
  Tokens encode(std::string_view text) const override;
  // Drops </s>, <pad>, <unk> and ids outside the vocabulary. The result is valid UTF-8 with no CR or LF.
  std::string decode(const Tokens& tokens) const override;
  std::string_view bytes_of(int32_t id) const override;

  std::optional<int32_t> find(std::string_view piece) const override;
  const std::vector<std::string>& pieces() const override { return pieces_; }

 private:
  void list_pieces(const Path& path);
  std::string surface_of(const std::string& piece) const;
  int32_t text_id(const std::string& piece) const;
  std::optional<int32_t> take_language_tag(std::string_view& text) const;

  std::shared_ptr<const sentencepiece::SentencePieceProcessor> processor_;
  bool has_own_vocabulary_;
  bool clean_up_spaces_;
  std::unordered_map<std::string, int32_t> ids_;
  int32_t unknown_id_ = 0;
  std::vector<std::string> pieces_;
  std::vector<std::string> surfaces_;  // What each model id adds to decoded text.
  std::vector<int32_t> model_ids_;     // By SentencePiece id.
};

}  // namespace tolka::text
