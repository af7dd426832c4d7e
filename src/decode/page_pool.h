#pragma once

#include <vector>

#include "core/dtype.h"

namespace tolka::decode {

// Shares out the slots of the paged KV cache, a page at a time.
class PagePool {
 public:
  static constexpr int kPageSlots = 16;

  // One request's pages: its block table.
  class PageTable {
   private:
    friend class PagePool;
    std::vector<int> pages_;
    int used_ = 0;
  };

  // Returned pages are the first to be used again, which keeps the touched part of the KV cache small.
  explicit PagePool(Index slots) : slots_(slots / kPageSlots * kPageSlots) {
    for (Index page = slots / kPageSlots - 1; page >= 0; --page) free_.push_back(static_cast<int>(page));
  }

  Index slots() const { return slots_; }

  // Makes sure that `count` more slots can be taken. If it cannot, it changes nothing and returns false.
  bool reserve(PageTable& page_table, Index count) {
    const Index missing =
        ceil_div(page_table.used_ + count, kPageSlots) - static_cast<Index>(page_table.pages_.size());
    if (missing > static_cast<Index>(free_.size())) return false;
    for (Index i = 0; i < missing; ++i) {
      page_table.pages_.push_back(free_.back());
      free_.pop_back();
    }
    return true;
  }

  // The next reserved slot.
  static int take(PageTable& page_table) {
    const int index = page_table.used_++;
    return page_table.pages_[index / kPageSlots] * kPageSlots + index % kPageSlots;
  }

  void close(PageTable& page_table) {
    free_.insert(free_.end(), page_table.pages_.rbegin(), page_table.pages_.rend());
    page_table = {};
  }

 private:
  Index slots_;
  std::vector<int> free_;
};

}  // namespace tolka::decode
