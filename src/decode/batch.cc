#include "decode/batch.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "decode/sources.h"

namespace tolka::decode {
namespace {

constexpr Index kAdmissionParts = 8;  // Of a batch; see worth_admitting().

std::exception_ptr cache_too_small(Index slots) {
  return std::make_exception_ptr(KvCacheTooSmall(fmt::format(
      "not enough memory: the cache holds {} positions, too few for this line; free some, or lower --beam",
      slots)));
}

}  // namespace

Batch::Batch(const Ensemble& models, const model::TokenRules& rules, BatchLimits limits)
    : traits_(models.backend().traits()),
      config_(models.config()),
      rules_(rules),
      limits_(limits),
      beam_slot_count_(beam_slots_for(limits_.requests, config_)),
      beam_slots_(beam_slot_count_),
      window_(config_.has_encoder() || !config_.global_layers.empty() ? 0 : config_.window),
      runner_(models, rules, beam_slot_count_, limits_.kv_slots),
      pages_(limits_.kv_slots, [this](Index slots) { return runner_.commit(slots); }),
      prefill_(models.backend(), limits_, pages_, config_.has_encoder() ? nullptr : &prefixes_, runner_) {}

void Batch::advance(Queue& waiting) {
  drop_cancelled_prefills();
  if (config_.rope.short_positions > 0) restart_long_searches(waiting);
  if (worth_admitting(waiting)) admit(waiting);
  if (!waiting.empty() && !config_.has_encoder()) share_out(waiting);
  reserve_slots(waiting);
  // If nothing can run, prompts have filled the KV cache.
  if (!launch(parity_) && !is_under_way_[1 - parity_] && !active_.empty()) preempt_newest(waiting);
  collect(traits_.asynchronous ? 1 - parity_ : parity_);
  parity_ = 1 - parity_;
}

// The encoder is efficient only on many tokens at once. So while more requests wait than there is room for,
// room is left to gather for a few steps.
bool Batch::worth_admitting(const Queue& waiting) const {
  if (waiting.empty() || !config_.has_encoder()) return !waiting.empty();
  const Index beam = waiting.front().search().beam;
  const Index capacity = std::min(limits_.requests, beam_slot_count_ / beam);
  const Index room = std::min(limits_.requests - static_cast<Index>(active_.size()),
                              (beam_slot_count_ - beam_slots_in_use_) / beam);
  return room >= std::min(static_cast<Index>(waiting.size()), ceil_div(capacity, kAdmissionParts));
}

size_t Batch::next_admission() const {
  return std::max(limits_.requests - static_cast<Index>(active_.size()),
                  ceil_div(limits_.requests, kAdmissionParts));
}

// Of a request that fills `slots` in all. The pages behind a sliding window are freed.
Index Batch::held_at_once(const Request& request, Index slots) const {
  return window_ > 0 && request.search().beam == 1
             ? std::min<Index>(slots, window_ + 2 * PagePool::kPageSlots)
             : slots;
}

// What a request will probably have taken by its end. Admitting by this makes pre-emption rare.
Index Batch::expected_pages(const Request& request) const {
  const Index source = source_length(request, config_);
  const Index usual = config_.mel_bins > 0    ? source / 16
                      : config_.has_encoder() ? source + source / 4
                                              : kUsualContinuation;
  const Index target = std::clamp<Index>(usual, request.search().min_length, request.search().max_length);
  const Index all = source + static_cast<Index>(request.prompt.size()) + request.search().beam * target;
  return ceil_div(held_at_once(request, all), PagePool::kPageSlots);
}

// The pages of its prompt that cost nothing, since others hold them.
Index Batch::shared_pages(const Request& request) const {
  const auto length = config_.has_encoder() ? 0 : static_cast<Index>(request.source.size()) - 2;
  Index count = 0;
  const std::string scope = cache_scope(request);
  PrefixCache::Cursor cursor;
  while (const auto page = prefixes_.next({scope, request.source}, length, cursor))
    count += pages_.is_in_use(*page) ? 1 : 0;
  return count;
}

// If a search waits while another group has two more running than its own, it takes the place of their
// newest.
void Batch::share_out(Queue& waiting) {
  std::unordered_map<const void*, Index> counts;
  const void* largest = nullptr;
  for (const std::shared_ptr<Search>& search : active_) {
    const void* group = search->task().group;
    if (group == nullptr) continue;
    const Index count = ++counts[group];
    if (count > counts[largest]) largest = group;
  }
  const Index most = counts[largest];
  const auto slighted =
      std::find_if(waiting.begin(), most < 2 ? waiting.begin() : waiting.end(),
                   [&](const Request& request) { return counts[request.search().group] + 2 <= most; });
  if (most < 2 || slighted == waiting.end()) return;
  std::rotate(waiting.begin(), slighted, slighted + 1);
  Search& newest = **std::find_if(active_.rbegin(), active_.rend(),
                                  [&](const auto& search) { return search->task().group == largest; });
  release(newest);
  waiting.insert(waiting.begin() + 1, std::move(newest.request));
  drop_those_that_left();
  admit(waiting);
}

void Batch::admit(Queue& waiting) {
  const size_t first = active_.size();
  Index unclaimed_pages = pages_.available_pages();
  for (const std::shared_ptr<Search>& search : active_)
    unclaimed_pages -= std::max<Index>(search->expected_pages - search->pages.size(), 0);
  while (take_in(waiting, unclaimed_pages)) {
  }
  if (config_.has_encoder()) encode(first);
}

void Batch::encode(size_t first_search) {
  for (size_t next = first_search; next < active_.size();) {
    Sources sources;
    std::vector<int> slots;
    std::vector<int> first_beam_slots;
    for (const Request& first = active_[next]->request;
         next < active_.size() && sources.packed().rows() < traits_.chunk_tokens &&
         have_like_sources(first, active_[next]->request);
         ++next) {
      Search& search = *active_[next];
      sources.add(search.request, config_);
      first_beam_slots.push_back(search.first_beam_slot);
      while (static_cast<Index>(slots.size()) < sources.packed().rows())
        slots.push_back(PagePool::take(search.pages));
    }
    runner_.encode(sources, slots, first_beam_slots);
  }
}

// Moves the first waiting request into the batch, with its beam slots and its source's slots. False if it
// must wait.
bool Batch::take_in(Queue& waiting, Index& unclaimed_pages) {
  if (waiting.empty() || static_cast<Index>(active_.size()) == limits_.requests) return false;
  Request& request = waiting.front();
  const int beam = request.search().beam;
  const Index source = source_length(request, config_);
  request.search().is_long |= config_.position_offset(source) != 0;
  const Index expected = expected_pages(request);
  const Index claim =
      expected > unclaimed_pages ? std::max<Index>(expected - shared_pages(request), 0) : expected;
  const bool may_fit = held_at_once(request, source) <= pages_.slots();
  if (may_fit && !active_.empty() && claim > unclaimed_pages) return false;
  PagePool::PageTable pages;
  if (!may_fit || (config_.has_encoder() && !pages_.reserve(pages, source))) {
    if (may_fit && !active_.empty()) return false;
    request.fail_with(cache_too_small(pages_.slots()));
    waiting.pop_front();
    return true;
  }
  const std::optional<Index> first_beam_slot = beam_slots_.take(beam);
  if (!first_beam_slot) {
    pages_.close(pages);
    return false;
  }
  active_.reserve(limits_.requests);
  Search& search = *active_.emplace_back(
      std::make_shared<Search>(std::move(request), static_cast<int>(*first_beam_slot), config_, rules_));
  waiting.pop_front();
  search.pages = std::move(pages);
  search.expected_pages = expected;
  unclaimed_pages -= claim;
  beam_slots_in_use_ += beam;
  search.processors = runner_.processors_for(search.task());
  prefill_.add(active_.back());
  return true;
}

void Batch::drop_cancelled_prefills() {
  bool has_dropped = false;
  for (const std::shared_ptr<Search>& search : prefill_.searches()) {
    if (search->has_left || !search->request.is_cancelled || !search->request.is_cancelled()) continue;
    release(*search);
    search->request.fail_with(cancelled());
    has_dropped = true;
  }
  if (has_dropped) drop_those_that_left();
}

// Once a sequence outgrows LongRoPE's short positions, all its keys change, and so are computed again.
void Batch::restart_long_searches(Queue& waiting) {
  const auto has_outgrown = [&](const std::shared_ptr<Search>& search) {
    return search->decodes() && !search->task().is_long && config_.position_offset(search->computed + 1) != 0;
  };
  if (std::none_of(active_.begin(), active_.end(), has_outgrown)) return;
  collect(1 - parity_);
  for (const std::shared_ptr<Search>& search : active_) {
    if (!has_outgrown(search)) continue;
    release(*search);
    search->request.search().is_long = true;
    waiting.push_front(std::move(search->request));
  }
  drop_those_that_left();
}

// The oldest request never gives way, so every request gets its turn.
void Batch::reserve_slots(Queue& waiting) {
  for (size_t i = 0; i < active_.size();) {
    Search& search = *active_[i];
    if (!search.decodes() || pages_.reserve(search.pages, search.rows)) {
      ++i;
    } else if (is_under_way_[1 - parity_]) {
      collect(1 - parity_);  // It may free pages, or show that this request needs no more.
      i = 0;
    } else {
      preempt_newest(waiting);
    }
  }
}

void Batch::preempt_newest(Queue& waiting) {
  const std::shared_ptr<Search> newest = active_.back();
  const Index slots = pages_.slots();
  release(*newest);
  active_.pop_back();
  active_.empty() ? newest->request.fail_with(cache_too_small(slots))
                  : waiting.push_front(std::move(newest->request));
}

// False if there was nothing to run.
bool Batch::launch(int parity) {
  runner_.begin(parity);
  Index decoding_rows = 0;
  for (size_t i = 0; i < active_.size() && !prefill_.searches().empty(); ++i)
    decoding_rows += active_[i]->decodes() ? active_[i]->rows : 0;
  const bool has_chunks = prefill_.add_chunks(decoding_rows);
  Searches processed;
  for (const std::shared_ptr<Search>& search : active_) {
    if (!search->decodes()) continue;
    search->processors.applies(search->settled + search->steps()) ? processed.push_back(search)
                                                                  : add_to_step(parity, search);
  }
  for (const std::shared_ptr<Search>& search : processed) add_to_step(parity, search);
  if (!has_chunks && launched_[parity].empty()) return false;
  runner_.launch();
  for (size_t i = 0; window_ > 0 && i < active_.size(); ++i) {
    // Logits processors find the earlier tokens through their slots.
    Search& search = *active_[i];
    if (search.task().beam == 1 && !search.processors.applies(search.settled + std::max(search.steps(), 0)))
      pages_.drop_first(search.pages, search.computed + 1 - window_);
  }
  return is_under_way_[parity] = true;
}

void Batch::add_to_step(int parity, const std::shared_ptr<Search>& search) {
  const model::SearchOptions& options = search->request.search();
  std::array<int, ops::kMaxBeam> slots;
  for (int i = 0; i < search->rows; ++i) slots[i] = PagePool::take(search->pages);
  const int first_row = runner_.add(
      {options, search->processors, search->first_beam_slot, search->source_length, search->prefill_length,
       search->tokens[search->prefill_length], search->settled, search->first_score, search->steps(),
       search->rows, slots.data(), search->position_offset()});
  launched_[parity].push_back({search, first_row, search->rows});
  ++search->computed;
  search->rows = options.beam;
}

void Batch::collect(int parity) {
  if (!std::exchange(is_under_way_[parity], false)) return;
  const ops::Choice* choices = runner_.wait(parity);
  for (const auto& [search, first_row, rows] : launched_[parity]) {
    if (search->has_left) continue;
    const Tensor alignments = search->request.search().needs_alignments()
                                  ? runner_.alignments(parity).slice(first_row, rows)
                                  : Tensor();
    if (search->task().lists_likeliest)
      search->task().on_likeliest(runner_.likeliest(parity).row<ops::Candidate>(first_row));
    const int live = search->hypotheses.record(choices + search->first_beam_slot, alignments);
    if (!traits_.asynchronous) search->rows = live;
    if (live == 0) {
      finish(*search);
    } else if (search->request.is_cancelled && search->request.is_cancelled()) {
      release(*search);
      search->request.fail_with(cancelled());
    } else if (!report(*search, choices[search->first_beam_slot])) {
      release(*search);
      search->request.finish(std::move(search->request.search().progress));
    }
  }
  launched_[parity].clear();
  drop_those_that_left();
}

// With a beam of 1 a choice is final, and can be taken up again as part of the prompt. False if no more
// tokens are wanted.
bool Batch::report(Search& search, const ops::Choice& choice) {
  Request& request = search.request;
  if ((config_.has_encoder() && !request.search().on_token) || request.search().beam > 1) return true;
  if (!config_.has_encoder()) {
    prefixes_.add(search.sequence(), static_cast<Index>(search.tokens.size()), search.pages, search.cached);
    search.tokens.push_back(choice.token);
  }
  request.search().progress.tokens.push_back(choice.token);
  request.search().progress.token_scores.push_back(choice.log_probability -
                                                   request.search().progress.log_probability);
  request.search().progress.log_probability = choice.log_probability;
  return !request.search().on_token ||
         request.search().on_token(choice.token, request.search().progress.token_scores.back());
}

void Batch::finish(Search& search) {
  const Request& request = search.request;
  std::optional<Result> result = search.hypotheses.best();
  const bool controlled = search.processors.applies(0);
  release(search);
  if (!result) return request.fail_with(not_a_number(controlled));
  const auto prepend = [&](auto& later, const auto& earlier) {
    later.insert(later.begin(), earlier.begin(), earlier.begin() + search.settled);
  };
  prepend(result->tokens, request.search().progress.tokens);
  prepend(result->token_scores, request.search().progress.token_scores);
  result->cached_tokens = request.search().progress.cached_tokens;
  if (result->reached_limit && request.search().on_token)
    request.search().on_token(result->tokens.back(), result->token_scores.back());
  request.finish(std::move(*result));
}

void Batch::release(Search& search) {
  search.has_left = true;
  beam_slots_.give_back(search.first_beam_slot, search.request.search().beam);
  pages_.close(search.pages);
  beam_slots_in_use_ -= search.request.search().beam;
  search.processors = {};
}

void Batch::drop_those_that_left() {
  active_.erase(
      std::remove_if(active_.begin(), active_.end(), [](const auto& search) { return search->has_left; }),
      active_.end());
}

void Batch::abandon(const std::exception_ptr& error) {
  drop_those_that_left();
  for (const std::shared_ptr<Search>& search : active_) {
    release(*search);
    search->request.fail_with(error);
  }
  active_.clear();
  for (std::vector<Launched>& searches : launched_) searches.clear();
  is_under_way_ = {};
  prefixes_.clear();  // The failure may have come while pages were being filled.
}

}  // namespace tolka::decode
