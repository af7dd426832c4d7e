#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::text {

// A vocabulary: the piece of each id, and the id of each piece.
class PieceTable {
 public:
  using Aliases = std::map<std::string, int32_t, std::less<>>;

  // An empty piece marks an unused id. A piece that is listed twice is found at its first id. `aliases` are
  // further spellings of ids that have a piece.
  explicit PieceTable(std::vector<std::string> pieces = {}, Aliases aliases = {});

  const std::vector<std::string>& pieces() const { return pieces_; }
  const Aliases& aliases() const { return aliases_; }
  std::optional<int32_t> find(std::string_view piece) const;

 private:
  struct Slot {
    int32_t id = -1;
    uint32_t check = 0;  // Part of the hash, which spares most comparisons with another piece.
  };

  size_t slot_of(std::string_view piece, size_t hash) const;

  std::vector<std::string> pieces_;
  Aliases aliases_;
  std::vector<Slot> slots_;  // An open hash table.
};

// A vocabulary that was made apart from the rules that cut text into its pieces.
struct PieceList {
  PieceTable table;
  int32_t unknown = 0;
  std::vector<std::string> special;  // Never made from text, and dropped from it.

  bool is_special(std::string_view piece) const;
  // The id of a piece that was found in text.
  int32_t text_id(std::string_view piece) const;
};

}  // namespace tolka::text
