#pragma once

#include "text/piece_table.h"
#include "text/tokenizer.h"

namespace tolka::text {

// For text that is already cut into a model's pieces, with spaces between them.
class WordTokenizer final : public Tokenizer {
 public:
  explicit WordTokenizer(PieceList list);

  Tokens encode(std::string_view text) const override;
  // The result has no CR or LF.
  std::string decode(const Tokens& tokens) const override;
  std::string_view bytes_of(int32_t id) const override;

  std::optional<int32_t> find(std::string_view piece) const override { return list_.table.find(piece); }
  const std::vector<std::string>& pieces() const override { return list_.table.pieces(); }

 private:
  PieceList list_;
  std::vector<std::string> surfaces_;  // By id, each with a space in front.
};

}  // namespace tolka::text
