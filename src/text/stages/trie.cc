#include "text/stages/trie.h"

#include <utility>

#include "core/error.h"

namespace tolka::text {

void Trie::insert(std::string_view key, int32_t value) {
  constexpr size_t kMaxNodes = 1 << 24;  // What a label has room for. XLM-R needs under a million.
  uint32_t node = 0;
  for (const char byte : key) {
    if (2 * values_.size() > edges_.size()) grow();
    Edge& edge = edges_[slot_of(label(node, byte))];
    if (edge.child == 0) {
      require(values_.size() < kMaxNodes, "the pieces have more than {} different beginnings", kMaxNodes);
      edge = {label(node, byte), static_cast<uint32_t>(values_.size())};
      values_.push_back(-1);
    }
    node = edge.child;
  }
  values_[node] = value;
}

void Trie::grow() {
  for (const Edge& edge : std::exchange(edges_, std::vector<Edge>(2 * edges_.size()))) {
    if (edge.child != 0) edges_[slot_of(edge.label)] = edge;
  }
}

}  // namespace tolka::text
