#include "decode/batch.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace tolka::decode {
namespace {

constexpr Index kUsualBeam = 4;
constexpr Index kUsualContinuation = 256;  // In tokens.

Index lanes_for(Index requests) {
  return std::max<Index>(requests * kUsualBeam, ops::kMaxBeam);
}

BatchLimits settle(BatchLimits limits, const model::Transformer& model) {
  ops::Backend& backend = model.backend();
  if (limits.requests == 0) limits.requests = backend.traits().batch_size;
  const Index positions = model.config().max_positions;
  require<OptionError>(lanes_for(limits.requests) * positions <= INT32_MAX,
                       "a batch size of {} is too large for a model of {} positions", limits.requests,
                       positions);
  if (limits.cache_cells == 0) {
    // Room for sentences of about 60 tokens in every lane, or for one request of the greatest possible size.
    Index wanted = std::max(lanes_for(limits.requests) * 80, (ops::kMaxBeam + 2) * positions);
    // A language model's cells are larger and its positions more, but it is seldom searched with a wide beam.
    if (model.config().encoder.layers == 0) {
      wanted = round_up(std::max(limits.requests * std::min(positions, kUsualContinuation), 8 * positions),
                        PagePool::kPageCells);
    }
    limits.cache_cells = std::min(wanted, backend.available_bytes() / 2 / model.cell_bytes());
  }
  return limits;
}

// The prompt and the progress, as one sequence.
int token_at(const Request& request, size_t position) {
  const std::vector<int>& prompt = request.source;
  return position < prompt.size() ? prompt[position] : request.progress.tokens[position - prompt.size()];
}

std::exception_ptr cache_too_small(Index cells) {
  return std::make_exception_ptr(Error(fmt::format(
      "not enough memory: the cache holds {} positions, too few for this line; free some, or lower --beam",
      cells)));
}

}  // namespace

Batch::Search::Search(Request request, int first_lane)
    : request(std::move(request)),
      hypotheses(this->request.search.beam),
      first_lane(first_lane),
      settled(static_cast<int>(this->request.progress.tokens.size())),
      first_score(this->request.progress.log_probability) {}

Batch::Batch(const model::Transformer& model, const model::TokenRules& rules, BatchLimits limits)
    : traits_(model.backend().traits()),
      has_encoder_(model.config().encoder.layers > 0),
      start_token_(rules.start),
      end_token_(rules.end),
      limits_(settle(limits, model)),
      lane_count_(lanes_for(limits_.requests)),
      lanes_(lane_count_),
      pages_(limits_.cache_cells),
      stepper_(model, rules, lane_count_, pages_.cells()) {}

void Batch::advance(Queue& waiting) {
  if (worth_admitting(waiting)) has_encoder_ ? admit_sources(waiting) : admit_prompts(waiting);
  reserve_cells(waiting);
  launch(slot_);
  collect(traits_.queued ? 1 - slot_ : slot_);
  slot_ = 1 - slot_;
}

// The encoder is efficient only on many tokens at once. So while more requests wait than there is room for,
// room is left to gather for a few steps.
bool Batch::worth_admitting(const Queue& waiting) const {
  if (waiting.empty()) return false;
  const Index beam = waiting.front().search.beam;
  const Index capacity = std::min(limits_.requests, lane_count_ / beam);
  const Index room =
      std::min(limits_.requests - static_cast<Index>(active_.size()), (lane_count_ - lanes_in_use_) / beam);
  return room >= std::min(static_cast<Index>(waiting.size()), ceil_div(capacity, 8));
}

// What a request will probably have taken by its end. Admitting by this makes pre-emption rare.
Index Batch::expected_cells(const Request& request) const {
  const auto source = static_cast<Index>(request.source.size());
  const Index target = std::clamp<Index>(has_encoder_ ? source + source / 4 : kUsualContinuation,
                                         request.search.min_length, request.search.max_length);
  return round_up(source + request.search.beam * target, PagePool::kPageCells);
}

void Batch::admit_sources(Queue& waiting) {
  for (bool more = true; more;) {
    model::PackedSequences sources;
    std::vector<int> cells;
    std::vector<int> first_lanes;
    while (more && sources.rows() < traits_.chunk_tokens) {
      Search* search = take_in(waiting);
      more = search != nullptr;
      if (!more) break;
      sources.add(search->request.source);
      first_lanes.push_back(search->first_lane);
      while (static_cast<Index>(cells.size()) < sources.rows())
        cells.push_back(PagePool::take(search->cells));
    }
    if (sources.rows() > 0) stepper_.encode(sources, cells, first_lanes);
  }
}

// The last token of a prompt is left for the first step.
void Batch::admit_prompts(Queue& waiting) {
  std::vector<Stepper::Stretch> stretches;
  std::vector<int> tokens;
  std::vector<int> cells;
  while (Search* search = take_in(waiting)) {
    const int length = static_cast<int>(search->request.source.size()) + search->settled - 1;
    for (int position = 0; position < length; ++position) {
      if (position == 0 || stretches.empty()) stretches.push_back({search->first_lane, position, 0});
      ++stretches.back().length;
      tokens.push_back(token_at(search->request, position));
      cells.push_back(PagePool::take(search->cells));
      if (static_cast<Index>(tokens.size()) < traits_.chunk_tokens) continue;
      stepper_.prefill(std::exchange(stretches, {}), std::exchange(tokens, {}), std::exchange(cells, {}));
    }
  }
  if (!stretches.empty()) stepper_.prefill(stretches, tokens, cells);
}

// Moves the first waiting request into the batch, with its lanes and its source's cells, if it fits.
Batch::Search* Batch::take_in(Queue& waiting) {
  if (waiting.empty() || static_cast<Index>(active_.size()) == limits_.requests) return nullptr;
  Request& request = waiting.front();
  const int beam = request.search.beam;
  const Index expected = expected_cells(request);
  if (!active_.empty() && expected_cells_ + expected > pages_.cells()) return nullptr;
  PagePool::Account cells;
  if (!pages_.reserve(cells, static_cast<Index>(request.source.size() + request.progress.tokens.size()))) {
    if (active_.empty()) {
      request.fail_with(cache_too_small(pages_.cells()));
      waiting.pop_front();
    }
    return nullptr;
  }
  const std::optional<Index> first_lane = lanes_.take(beam);
  if (!first_lane) {
    pages_.close(cells);
    return nullptr;
  }
  active_.reserve(limits_.requests);
  active_.push_back(std::make_shared<Search>(std::move(request), static_cast<int>(*first_lane)));
  waiting.pop_front();
  active_.back()->cells = std::move(cells);
  lanes_in_use_ += beam;
  expected_cells_ += expected;
  return active_.back().get();
}

// The oldest request never gives way, so every request gets its turn.
void Batch::reserve_cells(Queue& waiting) {
  for (size_t i = 0; i < active_.size();) {
    Search& search = *active_[i];
    if (!search.has_steps_left() || pages_.reserve(search.cells, search.rows)) {
      ++i;
    } else if (!launched_[1 - slot_].empty()) {
      collect(1 - slot_);  // It may free pages, or show that this request needs no more.
      i = 0;
    } else {
      const std::shared_ptr<Search> newest = active_.back();
      release(*newest);
      active_.pop_back();
      if (active_.empty()) {
        newest->request.fail_with(cache_too_small(pages_.cells()));
      } else {
        waiting.push_front(std::move(newest->request));
      }
    }
  }
}

void Batch::launch(int slot) {
  stepper_.begin(slot);
  for (const std::shared_ptr<Search>& search : active_) {
    if (!search->has_steps_left()) continue;
    const Request& request = search->request;
    const model::SearchOptions& options = request.search;
    const auto source_length = static_cast<int>(request.source.size());
    const int prefilled = has_encoder_ ? 0 : source_length + search->settled - 1;
    std::array<int, ops::kMaxBeam> cells;
    for (int i = 0; i < search->rows; ++i) cells[i] = PagePool::take(search->cells);
    stepper_.add({options, search->first_lane, source_length, prefilled,
                  has_encoder_ ? start_token_ : token_at(request, prefilled), search->settled,
                  search->first_score, search->position, search->rows, cells.data()});
    ++search->position;
    search->rows = options.beam;
    launched_[slot].push_back(search);
  }
  if (!launched_[slot].empty()) stepper_.launch();
}

void Batch::collect(int slot) {
  if (launched_[slot].empty()) return;
  const ops::Choice* choices = stepper_.wait(slot);
  for (const std::shared_ptr<Search>& search : launched_[slot]) {
    if (search->left) continue;
    const int live = search->hypotheses.record(choices + search->first_lane);
    if (!traits_.queued) search->rows = live;
    if (live == 0) {
      finish(*search);
    } else if (!report(*search, choices[search->first_lane])) {
      release(*search);
      search->request.finish(std::move(search->request.progress));
    }
  }
  launched_[slot].clear();
  drop_those_that_left();
}

// With a beam of 1 a choice is final, and a decoder-only model can take it up again as part of the prompt.
// False if the request is cancelled.
bool Batch::report(Search& search, const ops::Choice& choice) const {
  Request& request = search.request;
  if (has_encoder_ || request.search.beam > 1) return true;
  request.progress.tokens.push_back(choice.token);
  request.progress.log_probability = choice.log_probability;
  return !request.on_token || request.on_token(choice.token);
}

void Batch::finish(Search& search) {
  const Request& request = search.request;
  std::optional<Result> result = search.hypotheses.best(end_token_);
  if (result)
    result->tokens.insert(result->tokens.begin(), request.progress.tokens.begin(),
                          request.progress.tokens.begin() + search.settled);
  release(search);
  if (!result) return request.fail_with(not_a_number());
  if (result->reached_limit && request.on_token) request.on_token(result->tokens.back());
  request.finish(std::move(*result));
}

void Batch::release(Search& search) {
  search.left = true;
  lanes_.give_back(search.first_lane, search.request.search.beam);
  pages_.close(search.cells);
  lanes_in_use_ -= search.request.search.beam;
  expected_cells_ -= expected_cells(search.request);
}

void Batch::drop_those_that_left() {
  active_.erase(
      std::remove_if(active_.begin(), active_.end(), [](const auto& search) { return search->left; }),
      active_.end());
}

void Batch::abandon(const std::exception_ptr& error) {
  drop_those_that_left();
  for (const std::shared_ptr<Search>& search : active_) {
    release(*search);
    search->request.fail_with(error);
  }
  active_.clear();
  for (Searches& searches : launched_) searches.clear();
}

}  // namespace tolka::decode
