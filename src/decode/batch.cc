#include "decode/batch.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "decode/sources.h"

namespace tolka::decode {
namespace {

// The last token of a prompt is always left for the first step.
Index shared_length(const Request& request) {
  return request.search().shared_length == 0
             ? 0
             : std::min<Index>(request.search().shared_length, static_cast<Index>(request.source.size()) - 1);
}

// Gathers chunks of prompts into passes of an efficient size.
class Prefiller {
 public:
  Prefiller(ModelRunner& runner, Index chunk_tokens) : runner_(runner), chunk_tokens_(chunk_tokens) {}

  // Returns the slots, which it takes from `account`.
  std::vector<int> add(const ModelRunner::PrefillChunk& whole, const std::vector<int>& inputs,
                       PagePool::PageTable& page_table) {
    std::vector<int> taken;
    for (int position = whole.first; position < whole.first + whole.length; ++position) {
      if (position == whole.first || chunks_.empty())
        chunks_.push_back({whole.beam_slot, position, 0, whole.source_length});
      ++chunks_.back().length;
      tokens_.push_back(inputs[position]);
      slots_.push_back(taken.emplace_back(PagePool::take(page_table)));
      if (static_cast<Index>(tokens_.size()) == chunk_tokens_) flush();
    }
    return taken;
  }

  void flush() {
    if (!chunks_.empty())
      runner_.prefill(std::exchange(chunks_, {}), std::exchange(tokens_, {}), std::exchange(slots_, {}));
  }

 private:
  ModelRunner& runner_;
  Index chunk_tokens_;
  std::vector<ModelRunner::PrefillChunk> chunks_;
  std::vector<int> tokens_;
  std::vector<int> slots_;
};

std::exception_ptr cache_too_small(Index slots) {
  return std::make_exception_ptr(KvCacheTooSmall(fmt::format(
      "not enough memory: the cache holds {} positions, too few for this line; free some, or lower --beam",
      slots)));
}

}  // namespace

Batch::Search::Search(Request request, int first_beam_slot, const model::Config& config,
                      const model::TokenRules& rules)
    : request(std::move(request)),
      source_length(decode::source_length(this->request, config)),
      inputs(prompt_of(this->request, config, rules.start)),
      hypotheses(this->request, rules, source_length),
      first_beam_slot(first_beam_slot),
      settled(static_cast<int>(this->request.search().progress.tokens.size())),
      first_score(this->request.search().progress.log_probability) {
  const std::vector<int>& progress = this->request.search().progress.tokens;
  inputs.insert(inputs.end(), progress.begin(), progress.end());
}

Batch::Batch(const Ensemble& models, const model::TokenRules& rules, BatchLimits limits)
    : traits_(models.backend().traits()),
      config_(models.config()),
      rules_(rules),
      limits_(limits),
      beam_slot_count_(beam_slots_for(limits_.requests, config_)),
      beam_slots_(beam_slot_count_),
      pages_(limits_.kv_slots),
      runner_(models, rules, beam_slot_count_, pages_.slots()) {}

void Batch::advance(Queue& waiting) {
  if (worth_admitting(waiting)) admit(waiting);
  reserve_slots(waiting);
  launch(parity_);
  collect(traits_.asynchronous ? 1 - parity_ : parity_);
  parity_ = 1 - parity_;
}

// The encoder is efficient only on many tokens at once. So while more requests wait than there is room for,
// room is left to gather for a few steps.
bool Batch::worth_admitting(const Queue& waiting) const {
  if (waiting.empty()) return false;
  const Index beam = waiting.front().search().beam;
  const Index capacity = std::min(limits_.requests, beam_slot_count_ / beam);
  const Index room = std::min(limits_.requests - static_cast<Index>(active_.size()),
                              (beam_slot_count_ - beam_slots_in_use_) / beam);
  return room >= std::min(static_cast<Index>(waiting.size()), ceil_div(capacity, 8));
}

// What a request will probably have taken by its end. Admitting by this makes pre-emption rare.
Index Batch::expected_slots(const Request& request) const {
  const Index source = source_length(request, config_);
  const Index usual = config_.mel_bins > 0    ? source / 16
                      : config_.has_encoder() ? source + source / 4
                                              : kUsualContinuation;
  const Index target = std::clamp<Index>(usual, request.search().min_length, request.search().max_length);
  const Index own = source + static_cast<Index>(request.prompt.size()) - shared_length(request);
  return round_up(own + request.search().beam * target, PagePool::kPageSlots);
}

void Batch::admit(Queue& waiting) {
  const size_t first = active_.size();
  while (take_in(waiting)) {
  }
  if (config_.has_encoder()) encode(first);
  prefill(first);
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
        slots.push_back(PagePool::take(search.slots));
    }
    runner_.encode(sources, slots, first_beam_slots);
  }
}

void Batch::prefill(size_t first_search) {
  Prefiller prefiller(runner_, traits_.chunk_tokens);
  for (size_t i = first_search; i < active_.size(); ++i) {
    Search& search = *active_[i];
    int done = 0;
    if (PrefixCache::Prompt* shared = search.shared.get()) {
      done = static_cast<int>(shared->tokens.size());
      if (shared->slots.empty()) {
        shared->slots =
            prefiller.add({search.first_beam_slot, 0, done, 0}, search.inputs, shared->page_table);
        prefiller.flush();  // Within one pass, a chunk cannot see another's keys.
      } else {
        runner_.adopt(search.first_beam_slot, shared->slots);
      }
    }
    const int rest = static_cast<int>(search.inputs.size()) - 1 - done;
    prefiller.add({search.first_beam_slot, done, rest, search.source_length}, search.inputs, search.slots);
  }
  prefiller.flush();
}

// Moves the first waiting request into the batch, with its beam slots and the slots of all that it starts
// with, if it fits.
bool Batch::take_in(Queue& waiting) {
  if (waiting.empty() || static_cast<Index>(active_.size()) == limits_.requests) return false;
  Request& request = waiting.front();
  const int beam = request.search().beam;
  const Index expected = expected_slots(request);
  const Index shared_slots = shared_length(request);
  PrefixCache::Handle shared;
  if (shared_slots > 0)
    shared = prompts_.find_or_add({request.source.begin(), request.source.begin() + shared_slots});
  while (!active_.empty() && expected_slots_ + prompts_.slots() + expected > pages_.slots()) {
    if (!prompts_.drop_one()) return false;
  }
  const Index own_slots = source_length(request, config_) - shared_slots +
                          static_cast<Index>(request.prompt.size() + request.search().progress.tokens.size());
  PagePool::PageTable slots;
  if ((shared_slots > 0 && !shared) || !prompts_.reserve(slots, own_slots)) {
    if (active_.empty()) {
      request.fail_with(cache_too_small(pages_.slots()));
      waiting.pop_front();
    }
    return false;
  }
  const std::optional<Index> first_beam_slot = beam_slots_.take(beam);
  if (!first_beam_slot) {
    pages_.close(slots);
    return false;
  }
  active_.reserve(limits_.requests);
  Search& search = *active_.emplace_back(
      std::make_shared<Search>(std::move(request), static_cast<int>(*first_beam_slot), config_, rules_));
  waiting.pop_front();
  search.slots = std::move(slots);
  search.shared = std::move(shared);
  search.expected_slots = expected;
  beam_slots_in_use_ += beam;
  expected_slots_ += expected;
  search.processors = runner_.processors_for(search.request.search());
  return true;
}

// The oldest request never gives way, so every request gets its turn.
void Batch::reserve_slots(Queue& waiting) {
  for (size_t i = 0; i < active_.size();) {
    Search& search = *active_[i];
    if (!search.has_steps_left() || prompts_.reserve(search.slots, search.rows)) {
      ++i;
    } else if (!launched_[1 - parity_].empty()) {
      collect(1 - parity_);  // It may free pages, or show that this request needs no more.
      i = 0;
    } else {
      const std::shared_ptr<Search> newest = active_.back();
      release(*newest);
      active_.pop_back();
      if (active_.empty()) {
        newest->request.fail_with(cache_too_small(pages_.slots()));
      } else {
        waiting.push_front(std::move(newest->request));
      }
    }
  }
}

void Batch::launch(int parity) {
  runner_.begin(parity);
  Searches processed;
  for (const std::shared_ptr<Search>& search : active_) {
    if (!search->has_steps_left()) continue;
    search->processors.applies(search->settled + search->position) ? processed.push_back(search)
                                                                   : add_to_step(parity, search);
  }
  for (const std::shared_ptr<Search>& search : processed) add_to_step(parity, search);
  if (!launched_[parity].empty()) runner_.launch();
}

void Batch::add_to_step(int parity, const std::shared_ptr<Search>& search) {
  const model::SearchOptions& options = search->request.search();
  std::array<int, ops::kMaxBeam> slots;
  for (int i = 0; i < search->rows; ++i) slots[i] = PagePool::take(search->slots);
  const int first_row =
      runner_.add({options, search->processors, search->first_beam_slot, search->source_length,
                   static_cast<int>(search->inputs.size()) - 1, search->inputs.back(), search->settled,
                   search->first_score, search->position, search->rows, slots.data()});
  launched_[parity].push_back({search, first_row, search->rows});
  ++search->position;
  search->rows = options.beam;
}

void Batch::collect(int parity) {
  if (launched_[parity].empty()) return;
  const ops::Choice* choices = runner_.wait(parity);
  for (const auto& [search, first_row, rows] : launched_[parity]) {
    if (search->has_left) continue;
    const Tensor alignments = search->request.search().needs_alignments()
                                  ? runner_.alignments(parity).slice(first_row, rows)
                                  : Tensor();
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
bool Batch::report(Search& search, const ops::Choice& choice) const {
  Request& request = search.request;
  if ((config_.has_encoder() && !request.search().on_token) || request.search().beam > 1) return true;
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
  if (result->reached_limit && request.search().on_token)
    request.search().on_token(result->tokens.back(), result->token_scores.back());
  request.finish(std::move(*result));
}

void Batch::release(Search& search) {
  search.has_left = true;
  beam_slots_.give_back(search.first_beam_slot, search.request.search().beam);
  pages_.close(search.slots);
  beam_slots_in_use_ -= search.request.search().beam;
  expected_slots_ -= search.expected_slots;
  search.shared = nullptr;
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
  // The failure may have come while one was being filled.
  while (prompts_.drop_one()) {
  }
}

}  // namespace tolka::decode
