#pragma once

#include "text/piece_table.h"

namespace tolka::text {

// A subword model's pieces, with the tokens that were added to it.
struct Vocabulary {
  enum class Role : char { kUnused, kPiece, kAdded, kSpecial };

  PieceTable table;
  std::vector<Role>
      roles;  // By id. An added token that is not special, and is also a piece, counts as a piece.

  // The id of a piece that the subword model may make from text.
  std::optional<int32_t> find_piece(std::string_view piece) const {
    const std::optional<int32_t> id = table.find(piece);
    return id && roles[*id] == Role::kPiece ? id : std::nullopt;
  }
};

}  // namespace tolka::text
