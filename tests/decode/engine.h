#pragma once

#include <future>

#include "decode/scheduler.h"
#include "support/random_model.h"

namespace tolka::testing {

constexpr int kEnd = 0;
constexpr int kStart = 1;

// A random model and its scheduler.
class Engine {
 public:
  Engine(ops::Backend& backend, const model::Config& config, decode::BatchLimits limits = {8, 0},
         const model::TokenRules& rules = {kStart, kEnd, {kStart}, false, false},
         const model::ParameterSource& parameters = random_parameters(3))
      : model_(backend, config, parameters), scheduler_(model_, rules, limits) {}

  // For one thread at a time.
  std::future<decode::Result> start(decode::Request request) {
    std::promise<decode::Result>* promise = &promises_.emplace_back();
    request.finish = [promise](decode::Result result) {
      result.error ? promise->set_exception(result.error) : promise->set_value(std::move(result));
    };
    std::future<decode::Result> future = promise->get_future();
    scheduler_.submit(std::move(request));
    return future;
  }

  std::vector<decode::Result> run(const std::vector<decode::Request>& requests) {
    return scheduler_.run_together(requests);
  }

  decode::Scheduler& scheduler() { return scheduler_; }

  float score(const std::vector<int>& source, const std::vector<int>& target) {
    return start({source, decode::ScoreTask{target}}).get().log_probability;
  }

 private:
  // Kept so that errors are freed on this thread. ThreadSanitizer cannot see the C++ library count their
  // references, and would take freeing one on the scheduler's for a race.
  std::deque<std::promise<decode::Result>> promises_;
  model::Transformer model_;
  decode::Scheduler scheduler_;
};

// Searches of all sorts of lengths, widths and rules.
inline std::vector<decode::Request> random_requests(int count, int vocabulary, unsigned seed) {
  constexpr int kBeams[] = {1, 4, 4, 2, 7};
  std::mt19937 random(seed);
  std::vector<decode::Request> requests(count);
  for (decode::Request& request : requests) {
    request.source = random_ints(1 + static_cast<Index>(random() % 39), vocabulary, random);
    model::SearchOptions& search = request.search();
    search.beam = kBeams[random() % std::size(kBeams)];
    search.max_length = 1 + static_cast<int>(random() % 38);
    search.min_length = static_cast<int>(random() % search.max_length) / 2;
    search.length_penalty = static_cast<float>(random() % 4) / 2;
    search.finish.stop = static_cast<ops::StopRule>(random() % 3);
  }
  return requests;
}

}  // namespace tolka::testing
