#include "decode/page_pool.h"

#include <algorithm>

namespace tolka::decode {

PagePool::PagePool(Index slots, std::function<bool(Index)> commit)
    : commit_(std::move(commit)), capacity_(slots / kPageSlots), limit_(capacity_), kept_(capacity_ / 8) {
  this->commit(ceil_div(capacity_, 16));
}

// Memory is doubled where it can be, since each growth stalls a GPU.
bool PagePool::commit(Index pages) {
  if (pages <= committed_) return true;
  for (const Index wanted : {std::clamp(2 * committed_, pages, limit_), pages}) {
    if (!commit_(wanted * kPageSlots)) continue;
    committed_ = wanted;
    return true;
  }
  return false;
}

bool PagePool::add_pages(PageTable& table, Index count) {
  if (count > available_pages()) return false;
  const auto touched = static_cast<Index>(pages_.size());
  const Index at_hand =
      static_cast<Index>(free_.size()) + std::max<Index>(static_cast<Index>(idle_.size()) - kept_, 0);
  const Index end = std::clamp(touched + count - at_hand, touched, limit_);
  if (!commit(end)) {
    limit_ = committed_;
    if (add_pages(table, count)) return true;
    if (in_use_ == 0) limit_ = capacity_;
    return false;
  }
  pages_.resize(end);
  for (Index page = end - 1; page >= touched; --page) free_.push_back(static_cast<int>(page));
  for (Index i = 0; i < count; ++i) {
    const int page = table.pages_.emplace_back(free_.empty() ? idle_.front() : free_.back());
    free_.empty() ? idle_.pop_front() : free_.pop_back();
    pages_[page] = {1, 0, {}};
  }
  in_use_ += count;
  // So that what was running at once can be taken up again, as a chat is.
  kept_ = std::max(kept_, in_use_);
  return true;
}

void PagePool::share(PageTable& table, int page) {
  if (pages_[page].references++ == 0) {
    idle_.erase(pages_[page].place);
    ++in_use_;
  }
  table.pages_.push_back(page);
  table.used_ += kPageSlots;
}

void PagePool::release(int page) {
  if (--pages_[page].references > 0) return;
  if (pages_[page].stamp == 0) {
    free_.push_back(page);
  } else {
    pages_[page].place = idle_.insert(idle_.end(), page);
  }
  if (--in_use_ == 0) limit_ = capacity_;
}

void PagePool::drop_first(PageTable& table, Index count) {
  for (; table.dropped_ < count / kPageSlots; ++table.dropped_) release(table.pages_[table.dropped_]);
}

// Last page first, since a cached page is of no use without those before it.
void PagePool::close(PageTable& table) {
  for (Index i = table.size() - 1; i >= table.dropped_; --i) release(table.pages_[i]);
  table = {};
}

}  // namespace tolka::decode
