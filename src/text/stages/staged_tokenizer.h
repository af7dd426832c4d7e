#pragma once

#include "text/stages/added_tokens.h"
#include "text/stages/normalizers.h"
#include "text/stages/splitters.h"
#include "text/stages/subwords.h"
#include "text/stages/token_decoders.h"

namespace tolka::text {

// In the order in which a text goes through them, there and back.
struct Stages {
  std::vector<AddedToken> added;
  std::vector<Normalizer> normalizers;
  std::vector<Splitter> splitters;
  std::unique_ptr<const SubwordModel> subwords;
  Vocabulary vocabulary;
  Frame frame;
  std::vector<TokenDecoder> token_decoders;
  size_t spaces_to_strip = 0;  // From the start of a decoded text.
  bool clean_up_spaces = false;
};

// A tokenizer made of Hugging Face's stages, with the ids that theirs gives.
class StagedTokenizer final : public Tokenizer {
 public:
  explicit StagedTokenizer(Stages stages);

  // With GPT-2's stages, any bytes will do, UTF-8 or not.
  Tokens encode(std::string_view text) const override { return encode(text, false, {}); }
  Frame frame() const override { return stages_.frame; }
  // Keeps line ends.
  std::string decode(const Tokens& tokens) const override;
  std::string_view bytes_of(int32_t id) const override;

  std::optional<int32_t> find(std::string_view piece) const override {
    return stages_.vocabulary.table.find(piece);
  }
  const std::vector<std::string>& pieces() const override { return stages_.vocabulary.table.pieces(); }

 private:
  Tokens encode_marked(std::string_view text, std::string_view quoted) const override {
    return encode(text, true, quoted);
  }
  Tokens encode(std::string_view text, bool with_special, std::string_view quoted) const;
  std::string quoted_after_normalizing(std::string_view text, std::string_view quoted, size_t size) const;
  bool is_shown(int32_t id) const;
  std::string spell(int32_t id, bool is_first) const;

  Stages stages_;
  AddedTokens raw_tokens_;
  AddedTokens normalized_tokens_;
  std::map<int32_t, std::string> normalized_pieces_;  // Of those, the ones that normalization changes.
  std::string bytes_;           // What each id adds to the middle of a text, end to end.
  std::vector<size_t> starts_;  // In bytes_, by id, and then its size.
};

}  // namespace tolka::text
