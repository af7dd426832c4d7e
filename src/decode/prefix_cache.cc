#include "decode/prefix_cache.h"

namespace tolka::decode {
namespace {

constexpr Index kPageSlots = PagePool::kPageSlots;

std::string key_of(const PrefixCache::Sequence& sequence, const PrefixCache::Cursor& cursor) {
  std::string key(reinterpret_cast<const char*>(&cursor.stamp), sizeof(cursor.stamp));
  key.append(reinterpret_cast<const char*>(&sequence.tokens[cursor.pages * kPageSlots]),
             kPageSlots * sizeof(int));
  return cursor.pages == 0 ? key + sequence.scope : key;
}

}  // namespace

std::optional<int> PrefixCache::next(const Sequence& sequence, Index length, Cursor& cursor) const {
  if (cursor.pages >= length / kPageSlots) return std::nullopt;
  const auto found = entries_.find(key_of(sequence, cursor));
  if (found == entries_.end() || pages_.stamp_of(found->second.page) != found->second.stamp)
    return std::nullopt;
  cursor = {cursor.pages + 1, found->second.stamp};
  return found->second.page;
}

void PrefixCache::add(const Sequence& sequence, Index length, const PagePool::PageTable& table,
                      Cursor& cursor) {
  while (cursor.pages < length / kPageSlots && cursor.pages >= table.dropped()) {
    if (next(sequence, length, cursor)) continue;  // Another request has computed the same.
    const int page = table.page(cursor.pages);
    if (keys_.size() <= static_cast<size_t>(page)) keys_.resize(page + 1);
    if (const auto old = entries_.find(keys_[page]); old != entries_.end() && old->second.page == page)
      entries_.erase(old);
    keys_[page] = key_of(sequence, cursor);
    cursor = {cursor.pages + 1, pages_.stamp(page)};
    entries_[keys_[page]] = {page, cursor.stamp};
  }
}

}  // namespace tolka::decode
