#include "compat/ct2/call.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

namespace tolka::compat::ct2 {

struct Call::Shared {
  struct Slot {
    std::optional<decode::Result> result;
    // For a search that gives steps.
    int forced = 0;
    int steps = 0;
    std::optional<int> last_step;  // If it was stopped.
  };

  std::mutex mutex;  // Guards all but the flag.
  std::condition_variable changed;
  std::deque<Slot> slots;  // By request.
  size_t running = 0;
  std::deque<Step> steps;
  std::atomic<bool> cancelled{false};
};

namespace {

// The search may have run on before the caller saw the step.
void cut(decode::Result& result, size_t count) {
  if (count > result.tokens.size()) return;
  result.tokens.resize(count);
  result.token_scores.resize(count);
  result.log_probability = std::accumulate(result.token_scores.begin(), result.token_scores.end(), 0.0F);
  result.end_token = ops::kNone;
  result.reached_limit = false;
}

}  // namespace

Call::Call(const Model& model) : model_(model), shared_(std::make_shared<Shared>()) {}

Call::~Call() {
  if (shared_) cancel();
}

void Call::submit(decode::Request request, const std::function<void(decode::Request)>& send) {
  std::unique_lock lock(shared_->mutex);
  Shared::Slot* slot = &shared_->slots.emplace_back();
  ++shared_->running;
  lock.unlock();
  request.is_cancelled = [shared = shared_] { return shared->cancelled.load(); };
  request.finish = [shared = shared_, slot, before = std::move(request.finish)](decode::Result result) {
    if (before) before(result);
    const std::lock_guard guard(shared->mutex);
    slot->result = std::move(result);
    --shared->running;
    shared->changed.notify_all();
  };
  send ? send(std::move(request)) : model_.scheduler().submit(std::move(request));
}

void Call::submit_streaming(decode::Request request, const Ids& forced, Replay replay) {
  const size_t index = shared_->slots.size();
  if (replay) replays_[index] = std::move(replay);
  const Step start{
      static_cast<int>(inputs_.size()), static_cast<int>(index - requests_before()), 0, 0, 0, false};
  const int limit = static_cast<int>(forced.size()) + request.search().max_length;
  const auto add = [shared = shared_, index, start, limit, forced](int id, float score, bool ends) {
    const std::lock_guard lock(shared->mutex);
    Shared::Slot& slot = shared->slots[index];
    const auto push = [&](int token, float log_probability, bool is_last) {
      shared->steps.push_back({start.input, start.hypothesis, slot.steps++, token, log_probability, is_last});
    };
    if (slot.last_step) return false;
    while (slot.forced < static_cast<int>(forced.size())) push(forced[slot.forced++], 0, false);
    push(id, score, ends || slot.steps + 1 == limit);
    shared->changed.notify_all();
    return true;
  };
  request.search().on_token = [add](int id, float score) { return add(id, score, false); };
  request.finish = [add](const decode::Result& result) {
    if (result.end_token != ops::kNone) add(result.end_token, result.token_scores.back(), true);
  };
  submit(std::move(request));
}

void Call::add_input(Finish finish) {
  inputs_.push_back({requests_before(), shared_->slots.size(), std::move(finish)});
}

bool Call::wait(size_t input, Deadline deadline) const {
  const Input& wanted = inputs_.at(input);
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline, [&] {
    for (size_t i = wanted.first_request; i < wanted.end_request; ++i) {
      if (!shared_->slots[i].result) return false;
    }
    return true;
  });
}

Output Call::take(size_t input) {
  while (!wait(input, std::chrono::steady_clock::now() + std::chrono::hours(1))) {
  }
  Input& wanted = inputs_[input];
  std::vector<decode::Result> results;
  for (size_t i = wanted.first_request; i < wanted.end_request; ++i) {
    const std::lock_guard lock(shared_->mutex);
    Shared::Slot& slot = shared_->slots[i];
    if (slot.result->error) std::rethrow_exception(slot.result->error);
    results.push_back(std::move(*slot.result));
    if (!slot.last_step) continue;
    cut(results.back(), std::max(*slot.last_step + 1 - slot.forced, 0));
  }
  return std::exchange(wanted.finish, nullptr)(std::move(results));
}

bool Call::wait_for_step(Deadline deadline) const {
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_until(lock, deadline,
                                     [&] { return !shared_->steps.empty() || shared_->running == 0; });
}

std::optional<Step> Call::take_step() {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->steps.empty()) return std::nullopt;
  const Step step = shared_->steps.front();
  shared_->steps.pop_front();
  return step;
}

std::vector<float> Call::logits_of(const Step& step) {
  const size_t index = inputs_.at(step.input).first_request + step.hypothesis;
  std::vector<float>& all = replayed_[index];
  if (all.empty()) {
    std::unique_lock lock(shared_->mutex);
    const decode::Result result = shared_->slots.at(index).result.value();
    lock.unlock();
    if (result.error) std::rethrow_exception(result.error);
    all = replays_.at(index)(result);
  }
  const Index width = model_.config().decoder.vocabulary;
  std::vector<float> row(all.begin() + step.step * width, all.begin() + (step.step + 1) * width);
  if (step.is_last) replayed_.erase(index);
  return row;
}

void Call::stop(const Step& step) {
  const std::lock_guard lock(shared_->mutex);
  shared_->slots.at(inputs_.at(step.input).first_request + step.hypothesis).last_step = step.step;
  std::deque<Step>& steps = shared_->steps;
  const auto follows = [&](const Step& other) {
    return other.input == step.input && other.hypothesis == step.hypothesis;
  };
  steps.erase(std::remove_if(steps.begin(), steps.end(), follows), steps.end());
}

void Call::cancel() {
  shared_->cancelled = true;
}

}  // namespace tolka::compat::ct2
