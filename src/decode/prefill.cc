#include "decode/prefill.h"

#include <algorithm>
#include <numeric>

namespace tolka::decode {
namespace {

constexpr int kPageSlots = PagePool::kPageSlots;

// The next page of its prompt, if that is cached. A token is always left to prefill.
std::optional<int> next_page(const PrefixCache* prefixes, const Search& search, PrefixCache::Cursor& cursor) {
  if (prefixes == nullptr || search.computed != cursor.pages * kPageSlots) return std::nullopt;
  return prefixes->next(search.sequence(), search.prefill_length - 1, cursor);
}

}  // namespace

void Prefill::add(std::shared_ptr<Search> search) {
  if (search->settled == 0) search->request.search().progress.cached_tokens = 0;
  if (search->steps() < 0) searches_.push_back(std::move(search));
}

void Prefill::adopt_prefix(Search& search) {
  const int first = search.computed;
  std::vector<int> slots;
  while (const std::optional<int> page = next_page(prefixes_, search, search.cached)) {
    pages_.share(search.pages, *page);
    for (int i = 0; i < kPageSlots; ++i) slots.push_back(*page * kPageSlots + i);
    search.computed += kPageSlots;
  }
  runner_.adopt(search.first_beam_slot, first, slots);
  if (search.settled == 0) search.request.search().progress.cached_tokens += search.computed - first;
}

// The tokens of a step, decoding rows included. Small steps keep the streams flowing, and large ones are
// efficient. So a step grows with the decoding rows, which make it long anyway, and with the backlog, so that
// no stream waits for more than a small part of the time that the prompts take.
Index Prefill::budget(Index decoding_rows) const {
  constexpr Index kStepsForBacklog = 24;
  const ops::BackendTraits& traits = backend_.traits();
  if (limits_.step_tokens > 0) return std::max(limits_.step_tokens, decoding_rows + 2);
  if (decoding_rows == 0) return traits.prefill_tokens;
  Index backlog = 0;
  for (const std::shared_ptr<Search>& search : searches_) backlog -= search->steps();
  return backend_.padded_rows(std::max(
      {traits.step_tokens, 3 * decoding_rows, std::min(backlog / kStepsForBacklog, traits.prefill_tokens)}));
}

// Takes slots for up to `room` more of a search's tokens, and returns the rows that these add to the step.
Index Prefill::extend(Search& search, Index room, std::vector<int>& slots) {
  const Index left = -search.steps();
  // A page that is found now is being computed in this very step, and can be adopted in the next.
  PrefixCache::Cursor probe = search.cached;
  if (left == 0 || next_page(prefixes_, search, probe)) return 0;
  room = std::min(room, pages_.room_for(search.pages));
  const Index rows = room > left ? left + 1 : std::min(room, left - 1);
  if (rows == 0 || !pages_.reserve(search.pages, rows)) return 0;
  for (Index i = 0; i < std::min(rows, left); ++i, ++search.computed)
    slots.push_back(PagePool::take(search.pages));
  if (prefixes_ != nullptr) prefixes_->add(search.sequence(), search.computed, search.pages, search.cached);
  return rows;
}

// The oldest search gets half the room, so that it cannot starve. The rest goes to the shortest first, so
// that a question does not wait for a book.
bool Prefill::add_chunks(Index decoding_rows) {
  const auto is_done = [](const auto& search) { return search->has_left || search->steps() >= 0; };
  searches_.erase(std::remove_if(searches_.begin(), searches_.end(), is_done), searches_.end());
  if (searches_.empty()) return false;
  for (const std::shared_ptr<Search>& search : searches_) adopt_prefix(*search);
  Index room = budget(decoding_rows) - decoding_rows;
  std::vector<std::vector<int>> slots(searches_.size());
  room -= extend(*searches_.front(), std::max<Index>(room / 2, 2), slots.front());
  std::vector<size_t> order(searches_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return searches_[a]->steps() > searches_[b]->steps(); });
  bool has_chunks = false;
  for (const size_t i : order) {
    Search& search = *searches_[i];
    room -= extend(search, room, slots[i]);
    if (slots[i].empty()) continue;
    const int first = search.computed - static_cast<int>(slots[i].size());
    runner_.add_chunk({search.first_beam_slot, first, search.source_length, &search.tokens[first], slots[i],
                       search.position_offset()});
    has_chunks = true;
  }
  return has_chunks;
}

}  // namespace tolka::decode
