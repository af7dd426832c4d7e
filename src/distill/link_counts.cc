#include "distill/link_counts.h"

#include <algorithm>
#include <tuple>

namespace tolka::distill {
namespace {

using Entry = LinkCounts::Entry;

void drop_free_slots(std::vector<Entry>& slots) {
  slots.erase(std::remove_if(slots.begin(), slots.end(), [](const Entry& entry) { return entry.source < 0; }),
              slots.end());
}

}  // namespace

// Beside the slots there is, for a while, a list of up to 3/8 as many entries.
LinkCounts::LinkCounts(int vocabulary, Index bytes)
    : most_slots_(bytes / sizeof(Entry) * 8 / 11), by_source_(vocabulary), by_target_(vocabulary) {
  size_t slots = most_slots_;
  while (slots > 4096) slots /= 2;
  slots_.resize(slots);
}

size_t LinkCounts::place_of(int source, int target) const {
  uint64_t hash = (static_cast<uint64_t>(source) << 24 | static_cast<uint64_t>(target)) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  size_t place = (hash >> 32) * slots_.size() >> 32;
  while (slots_[place].source >= 0 && (slots_[place].source != source || slots_[place].target != target))
    place = place + 1 == slots_.size() ? 0 : place + 1;
  return place;
}

void LinkCounts::add(const Entry& entry) {
  by_source_[entry.source].all += entry.count;
  by_target_[entry.target].all += entry.count;
  Entry& slot = slots_[place_of(entry.source, entry.target)];
  if (slot.source < 0) ++size_;
  slot = {entry.source, entry.target, slot.count + entry.count};
  if (4 * size_ >= 3 * slots_.size()) make_room();
}

void LinkCounts::make_room() {
  const bool grows = 2 * slots_.size() <= most_slots_;
  const size_t slots = slots_.size() * (grows ? 2 : 1);
  drop_free_slots(slots_);
  if (!grows) {
    size_ /= 2;
    // By count alone, a rare token's translation would lose to the chance meetings of common ones.
    const auto rank = [this](const Entry& entry) {
      const double rarer = std::min(by_source_[entry.source].all, by_target_[entry.target].all);
      return std::tuple(entry.count * entry.count / rarer, entry.source, entry.target);
    };
    std::nth_element(slots_.begin(), slots_.begin() + static_cast<Index>(size_), slots_.end(),
                     [&](const Entry& a, const Entry& b) { return rank(a) > rank(b); });
    for (size_t i = size_; i < slots_.size(); ++i) {
      by_source_[slots_[i].source].forgotten += slots_[i].count;
      by_target_[slots_[i].target].forgotten += slots_[i].count;
    }
  }
  const std::vector<Entry> kept(slots_.begin(), slots_.begin() + static_cast<Index>(size_));
  slots_ = std::vector<Entry>();
  slots_.resize(slots);
  for (const Entry& entry : kept) slots_[place_of(entry.source, entry.target)] = entry;
}

std::vector<Entry> LinkCounts::take_sorted() {
  drop_free_slots(slots_);
  std::sort(slots_.begin(), slots_.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.source, b.count, a.target) < std::tie(b.source, a.count, b.target);
  });
  return std::move(slots_);
}

}  // namespace tolka::distill
