#include "decode/scheduler.h"

#include <cmath>
#include <future>

#include "core/error.h"
#include "core/thread_pool.h"
#include "decode/scoring.h"

namespace tolka::decode {
namespace {

void check_tokens(const char* side, const std::vector<int>& tokens, int vocabulary, int max_positions) {
  require(!tokens.empty() && static_cast<Index>(tokens.size()) <= max_positions,
          "the {} has {} tokens, but the model takes from 1 to {}", side, tokens.size(), max_positions);
  for (const int token : tokens) {
    require(token >= 0 && token < vocabulary, "the {} has token {}, but the model knows only {}", side, token,
            vocabulary);
  }
}

std::exception_ptr closed() {
  return std::make_exception_ptr(Error("the model was closed before the request was done"));
}

}  // namespace

void check_options(const model::SearchOptions& search, int max_positions) {
  require<OptionError>(search.beam >= 1 && search.beam <= ops::kMaxBeam,
                       "the beam is {}, but must be from 1 to {}", search.beam, ops::kMaxBeam);
  require<OptionError>(search.max_length >= 1 && search.max_length <= max_positions,
                       "the maximum length is {}, but must be from 1 to {}", search.max_length,
                       max_positions);
  require<OptionError>(search.min_length >= 0 && search.min_length <= search.max_length,
                       "the minimum length is {}, but must be from 0 to the maximum of {}", search.min_length,
                       search.max_length);
  require<OptionError>(std::fabs(search.length_penalty) <= 8,
                       "the length penalty is {}, but must be from -8 to 8", search.length_penalty);
  const model::Sampling& sampling = search.sampling;
  require<OptionError>(sampling.temperature >= 0 && sampling.temperature <= model::kMaxTemperature,
                       "the temperature is {}, but must be from 0 to {}", sampling.temperature,
                       model::kMaxTemperature);
  require<OptionError>(sampling.top_k >= 0, "top-k is {}, but must be 0 (no limit) or more", sampling.top_k);
  require<OptionError>(sampling.top_p >= 0 && sampling.top_p <= 1, "top-p is {}, but must be from 0 to 1",
                       sampling.top_p);
  require<OptionError>(sampling.temperature == 0 || search.beam == 1,
                       "the beam is {}, but sampling needs a beam of 1", search.beam);
}

Scheduler::Scheduler(const model::Transformer& model, const model::TokenRules& rules, BatchLimits limits)
    : model_(model),
      start_token_(rules.start),
      batch_(model, rules, limits),
      thread_(start_thread([this] { run(); })) {}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Scheduler::check(const Request& request) const {
  const model::Config& config = model_.config();
  const bool has_encoder = config.encoder.layers > 0;
  check_tokens(has_encoder ? "source" : "prompt", request.source,
               (has_encoder ? config.encoder : config.decoder).vocabulary, config.max_positions);
  if (request.target.empty()) {
    check_options(request.search, config.max_positions);
  } else {
    check_tokens("target", request.target, config.decoder.vocabulary, config.max_positions);
  }
  const size_t following = request.target.empty() ? request.search.max_length : request.target.size();
  require(has_encoder || static_cast<Index>(request.source.size() + following) - 1 <= config.max_positions,
          "the prompt has {} tokens, and with {} more it outgrows the model's {} positions",
          request.source.size(), following, config.max_positions);
  require<OptionError>(
      !request.on_token || (!has_encoder && request.target.empty() && request.search.beam == 1),
      "tokens can be streamed only from a decoder-only model that searches with a beam of 1");
}

void Scheduler::submit(Request request) {
  check(request);
  {
    const std::lock_guard lock(mutex_);
    if (stopping_) std::rethrow_exception(closed());
    inbox_.push_back(std::move(request));
  }
  wake_.notify_one();
}

std::vector<Result> Scheduler::run_together(std::vector<Request> requests) {
  std::vector<std::future<Result>> futures;
  for (Request& request : requests) {
    check(request);
    const auto promise = std::make_shared<std::promise<Result>>();
    futures.push_back(promise->get_future());
    request.finish = [promise](Result result) { promise->set_value(std::move(result)); };
  }
  {
    const std::lock_guard lock(mutex_);
    std::move(requests.begin(), requests.end(), std::back_inserter(inbox_));
  }
  wake_.notify_one();
  std::vector<Result> results;
  for (std::future<Result>& future : futures) {
    results.push_back(future.get());
    if (results.back().error) std::rethrow_exception(results.back().error);
  }
  return results;
}

void Scheduler::warm_up(model::SearchOptions search) {
  constexpr int kSourceLength = 7;
  search.min_length = search.max_length = 2;
  for (Index count = 1; count <= batch_size(); count *= 4) {
    run_together(std::vector<Request>(count, {std::vector<int>(kSourceLength, 1), {}, search, {}}));
  }
}

void Scheduler::run() {
  model_.backend().attach_thread();
  for (bool open = true; open;) {
    try {
      open = receive();
      if (open) work();
    } catch (...) {
      fail_all(std::current_exception());
    }
  }
  fail_all(closed());
}

// Empties the inbox, after waiting for it if there is nothing else to do. False when it is time to stop.
bool Scheduler::receive() {
  std::unique_lock lock(mutex_);
  if (batch_.idle() && to_search_.empty() && to_score_.empty()) {
    wake_.wait(lock, [this] { return stopping_ || !inbox_.empty(); });
  }
  for (; !inbox_.empty(); inbox_.pop_front()) {
    (inbox_.front().target.empty() ? to_search_ : to_score_).push_back(std::move(inbox_.front()));
  }
  return !stopping_;
}

void Scheduler::work() {
  if (!to_score_.empty()) score_chunk(model_, start_token_, to_score_);
  if (!batch_.idle() || !to_search_.empty()) batch_.advance(to_search_);
}

void Scheduler::fail_all(const std::exception_ptr& error) {
  batch_.abandon(error);
  for (Queue* queue : {&to_search_, &to_score_}) {
    for (; !queue->empty(); queue->pop_front()) queue->front().fail_with(error);
  }
}

}  // namespace tolka::decode
