#include "text/stages/byte_pair_merges.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "core/error.h"

namespace tolka::text {
namespace {

constexpr int32_t kNone = -1;

}  // namespace

BytePairMerges::BytePairMerges(std::vector<Merge> merges) : merges_(std::move(merges)) {
  size_t slots = 1;
  while (slots < 4 * merges_.size()) slots *= 2;
  ranks_.assign(slots, kNone);
  for (size_t rank = 0; rank < merges_.size(); ++rank) {
    ranks_[slot_of(merges_[rank].left, merges_[rank].right)] = static_cast<int32_t>(rank);
  }
}

// The pair's slot, or the free one where it would go.
size_t BytePairMerges::slot_of(int32_t left, int32_t right) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const uint64_t hash = ((left * kGoldenRatio) ^ right) * kGoldenRatio >> 32;
  for (size_t slot = hash;; ++slot) {
    slot &= ranks_.size() - 1;
    const int32_t rank = ranks_[slot];
    if (rank == kNone || (merges_[rank].left == left && merges_[rank].right == right)) return slot;
  }
}

void BytePairMerges::apply(Tokens& word, Workspace& workspace) const {
  require(word.size() <= std::numeric_limits<int32_t>::max(),
          "a word of {} bytes is too long to encode; the limit is 2 GB", word.size());
  const auto size = static_cast<int32_t>(word.size());
  auto& links = workspace.links_;
  auto& queue = workspace.queue_;
  const auto offer = [&](int32_t at) {
    Workspace::Link& link = links[at];
    link.rank = link.next < size ? ranks_[slot_of(word[at], word[link.next])] : kNone;
    if (link.rank == kNone) return;
    queue.push_back(static_cast<uint64_t>(link.rank) << 32 | at);
    std::push_heap(queue.begin(), queue.end(), std::greater<>());
  };

  links.resize(size);
  queue.clear();
  for (int32_t at = 0; at < size; ++at) {
    links[at] = {at - 1, at + 1, kNone};
    offer(at);
  }
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), std::greater<>());
    const auto rank = static_cast<int32_t>(queue.back() >> 32);
    const auto at = static_cast<int32_t>(queue.back());
    queue.pop_back();
    Workspace::Link& link = links[at];
    if (link.rank != rank) continue;  // One of the two has been joined to something else since.
    word[at] = merges_[rank].joined;
    links[link.next].rank = kNone;
    link.next = links[link.next].next;
    if (link.next < size) links[link.next].previous = at;
    if (link.previous >= 0) offer(link.previous);
    offer(at);
  }

  size_t kept = 0;
  for (int32_t at = 0; at < size; at = links[at].next) word[kept++] = word[at];
  word.resize(kept);
}

}  // namespace tolka::text
