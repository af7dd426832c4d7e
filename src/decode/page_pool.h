#pragma once

#include <functional>
#include <list>
#include <vector>

#include "core/dtype.h"

namespace tolka::decode {

// Shares out the slots of the paged KV cache, a page at a time. Pages are counted by reference. One that the
// prefix cache has stamped stays as it is after its last reference, until its room is needed.
class PagePool {
 public:
  static constexpr int kPageSlots = 16;

  // One request's pages: its block table.
  class PageTable {
   public:
    // With those that were dropped.
    Index size() const { return static_cast<Index>(pages_.size()); }
    Index dropped() const { return dropped_; }
    int page(Index index) const { return pages_[index]; }

   private:
    friend class PagePool;
    std::vector<int> pages_;
    Index dropped_ = 0;
    int used_ = 0;
  };

  // commit(n) gives the first n slots their memory, or returns false if there is not enough.
  PagePool(Index slots, std::function<bool(Index)> commit);

  Index slots() const { return limit_ * kPageSlots; }
  // Those that no request holds.
  Index available_pages() const { return limit_ - in_use_; }
  // The most slots that reserve() might give.
  Index room_for(const PageTable& table) const {
    return (table.size() + available_pages()) * kPageSlots - table.used_;
  }

  // Makes sure that `count` more slots can be taken. If it cannot, it changes nothing and returns false.
  bool reserve(PageTable& table, Index count) {
    const Index missing = ceil_div(table.used_ + count, kPageSlots) - table.size();
    return missing <= 0 || add_pages(table, missing);
  }
  // The next reserved slot.
  static int take(PageTable& table) {
    const int index = table.used_++;
    return table.pages_[index / kPageSlots] * kPageSlots + index % kPageSlots;
  }
  // Adds a stamped page to a table that has no slot left.
  void share(PageTable& table, int page);
  // Lets go of the pages that hold only the table's first `count` slots.
  void drop_first(PageTable& table, Index count);
  void close(PageTable& table);

  // Marks a page's contents as worth keeping, with a number that no other contents ever get.
  Index stamp(int page) { return pages_[page].stamp = ++last_stamp_; }
  // 0 once the page has been given out anew.
  Index stamp_of(int page) const { return pages_[page].stamp; }
  bool is_in_use(int page) const { return pages_[page].references > 0; }

 private:
  struct Page {
    int references = 0;
    Index stamp = 0;
    std::list<int>::iterator place;  // In idle_.
  };

  bool add_pages(PageTable& table, Index count);
  bool commit(Index pages);
  void release(int page);

  std::function<bool(Index)> commit_;
  Index capacity_;
  Index limit_;  // Below the capacity if memory has run out.
  Index committed_ = 0;
  Index in_use_ = 0;
  Index kept_;  // The idle pages that are worth more memory.
  Index last_stamp_ = 0;
  std::vector<Page> pages_;  // Those that were ever used.
  std::vector<int> free_;    // The last is used first, which keeps the touched part of the KV cache small.
  std::list<int> idle_;      // Stamped, with no reference. The first is evicted first.
};

}  // namespace tolka::decode
