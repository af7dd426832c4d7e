#pragma once

#include <vector>

#include "core/dtype.h"

namespace tolka::decode {

// Shares out the slots of the paged KV cache, a page at a time.
class PagePool {
 public:
  static constexpr int kPageSlots = 16;

  // The slots that one request holds.
  class Account {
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
  bool reserve(Account& account, Index count) {
    const Index missing =
        ceil_div(account.used_ + count, kPageSlots) - static_cast<Index>(account.pages_.size());
    if (missing > static_cast<Index>(free_.size())) return false;
    for (Index i = 0; i < missing; ++i) {
      account.pages_.push_back(free_.back());
      free_.pop_back();
    }
    return true;
  }

  // The next reserved slot.
  static int take(Account& account) {
    const int index = account.used_++;
    return account.pages_[index / kPageSlots] * kPageSlots + index % kPageSlots;
  }

  void close(Account& account) {
    free_.insert(free_.end(), account.pages_.rbegin(), account.pages_.rend());
    account = {};
  }

 private:
  Index slots_;
  std::vector<int> free_;
};

}  // namespace tolka::decode
