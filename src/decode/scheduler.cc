#include "decode/scheduler.h"

#include <cstdint>
#include <future>

#include "core/error.h"
#include "core/thread_pool.h"
#include "decode/scoring.h"

namespace tolka::decode {
namespace {

std::exception_ptr closed() {
  return std::make_exception_ptr(Error("the model was closed before the request was done"));
}

}  // namespace

Scheduler::Scheduler(const Ensemble& models, const model::TokenRules& rules, BatchLimits limits)
    : models_(models),
      start_token_(rules.start),
      limits_(with_defaults(limits, models)),
      to_admit_(limits_.requests) {
  if (models.config().has_decoder()) batch_.emplace(models, rules, limits_);
  thread_ = start_thread([this] { run(); });
}

void Scheduler::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Scheduler::submit(Request request) {
  check_request(request, models_.config());
  {
    const std::lock_guard lock(mutex_);
    if (stopping_) std::rethrow_exception(closed());
    inbox_.push_back(std::move(request));
    ++load_;
  }
  wake_.notify_one();
}

std::vector<Result> Scheduler::run_together(std::vector<Request> requests) {
  std::vector<std::future<Result>> futures;
  for (Request& request : requests) {
    check_request(request, models_.config());
    const auto promise = std::make_shared<std::promise<Result>>();
    futures.push_back(promise->get_future());
    request.finish = [promise](Result result) { promise->set_value(std::move(result)); };
  }
  {
    const std::lock_guard lock(mutex_);
    std::move(requests.begin(), requests.end(), std::back_inserter(inbox_));
    load_ += static_cast<Index>(requests.size());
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
  search.min_length = search.max_length = 2 + static_cast<int>(search.controls.prefix.size());
  for (Index count = 1; count <= batch_size(); count *= 4) {
    run_together(std::vector<Request>(count, {std::vector<int>(kSourceLength, 1), SearchTask{search}}));
  }
}

void Scheduler::run() {
  models_.backend().attach_thread();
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
  load_ = static_cast<Index>(inbox_.size() + to_admit_.size() + to_search_.size() + to_score_.size() +
                             to_encode_.size() + (batch_ ? batch_->size() : 0));
  if (!searching() && to_score_.empty() && to_encode_.empty()) {
    wake_.wait(lock, [this] { return stopping_ || !inbox_.empty(); });
  }
  for (; !inbox_.empty(); inbox_.pop_front()) {
    Request& request = inbox_.front();
    if (!request.is<SearchTask>()) {
      (request.is<ScoreTask>() ? to_score_ : to_encode_).push_back(std::move(request));
    } else if (request.search().is_urgent) {
      to_search_.push_front(std::move(request));
    } else if (models_.config().has_encoder() && models_.backend().traits().asynchronous) {
      // A CPU's steps are so slow that a caller would notice being overtaken, and its batch has little tail.
      to_admit_.push(std::move(request));
    } else {
      to_search_.push_back(std::move(request));
    }
  }
  return !stopping_;
}

void Scheduler::work() {
  if (batch_) to_admit_.fill(to_search_, batch_->next_admission());
  for (Queue* queue : {&to_search_, &to_score_, &to_encode_}) {
    for (; !queue->empty() && queue->front().is_cancelled && queue->front().is_cancelled();
         queue->pop_front())
      queue->front().fail_with(cancelled());
  }
  if (!to_encode_.empty()) {
    to_encode_.front().encoding().poolings.empty() ? encode_chunk(models_.first(), to_encode_, kept_states_)
                                                   : pool_chunks(models_.first(), to_encode_);
  }
  if (!to_score_.empty()) score_chunk(models_, start_token_, to_score_);
  if (batch_ && searching()) batch_->advance(to_search_);
}

void Scheduler::fail_all(const std::exception_ptr& error) {
  if (batch_) batch_->abandon(error);
  to_admit_.fill(to_search_, SIZE_MAX);
  for (Queue* queue : {&to_search_, &to_score_, &to_encode_}) {
    for (; !queue->empty(); queue->pop_front()) queue->front().fail_with(error);
  }
}

}  // namespace tolka::decode
