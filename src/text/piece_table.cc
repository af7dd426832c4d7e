#include "text/piece_table.h"

#include <algorithm>
#include <utility>

namespace tolka::text {
namespace {

uint32_t check_of(uint64_t hash) {
  return static_cast<uint32_t>(hash >> 32);
}

}  // namespace

PieceTable::PieceTable(std::vector<std::string> pieces, Aliases aliases)
    : pieces_(std::move(pieces)), aliases_(std::move(aliases)) {
  size_t count = 2;
  while (count < 2 * pieces_.size()) count *= 2;
  slots_.resize(count);
  for (size_t id = 0; id < pieces_.size(); ++id) {
    if (pieces_[id].empty()) continue;
    const size_t hash = std::hash<std::string_view>()(pieces_[id]);
    Slot& slot = slots_[slot_of(pieces_[id], hash)];
    if (slot.id < 0) slot = {static_cast<int32_t>(id), check_of(hash)};
  }
}

std::optional<int32_t> PieceTable::find(std::string_view piece) const {
  const int32_t id = slots_[slot_of(piece, std::hash<std::string_view>()(piece))].id;
  if (id >= 0) return id;
  const auto alias = aliases_.find(piece);
  if (alias == aliases_.end()) return std::nullopt;
  return alias->second;
}

// The piece's slot, or the free one where it would go.
size_t PieceTable::slot_of(std::string_view piece, size_t hash) const {
  for (size_t index = hash;; ++index) {
    index &= slots_.size() - 1;
    const Slot& slot = slots_[index];
    if (slot.id < 0 || (slot.check == check_of(hash) && pieces_[slot.id] == piece)) return index;
  }
}

bool PieceList::is_special(std::string_view piece) const {
  return std::find(special.begin(), special.end(), piece) != special.end();
}

int32_t PieceList::text_id(std::string_view piece) const {
  return is_special(piece) ? unknown : table.find(piece).value_or(unknown);
}

}  // namespace tolka::text
