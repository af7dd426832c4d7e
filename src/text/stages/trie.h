#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tolka::text {

// Finds the keys that a text starts with.
class Trie {
 public:
  struct Match {
    size_t size = 0;  // 0 if there is none.
    int32_t value = -1;
  };

  // `value` is not negative, and replaces an earlier one. An empty key is never found.
  void insert(std::string_view key, int32_t value);
  bool empty() const { return values_.size() == 1; }

  // Calls visit(Match) for each, shortest first.
  template <typename Visit>
  void each_prefix(std::string_view text, const Visit& visit) const {
    uint32_t node = 0;
    for (size_t size = 1; size <= text.size(); ++size) {
      node = edges_[slot_of(label(node, text[size - 1]))].child;
      if (node == 0) return;
      if (values_[node] >= 0) visit(Match{size, values_[node]});
    }
  }

  Match longest_prefix(std::string_view text) const {
    Match longest;
    each_prefix(text, [&](Match match) { longest = match; });
    return longest;
  }

 private:
  struct Edge {
    uint32_t label = 0;
    uint32_t child = 0;  // 0, the root, marks a free slot.
  };

  static uint32_t label(uint32_t parent, char byte) { return parent << 8 | static_cast<unsigned char>(byte); }

  // The edge's slot, or the free one where it would go.
  size_t slot_of(uint32_t label) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    for (size_t slot = label * kGoldenRatio >> 32;; ++slot) {
      slot &= edges_.size() - 1;
      if (edges_[slot].child == 0 || edges_[slot].label == label) return slot;
    }
  }

  void grow();

  std::vector<Edge> edges_ = std::vector<Edge>(1024);  // An open hash table.
  std::vector<int32_t> values_{-1};                    // By node.
};

}  // namespace tolka::text
