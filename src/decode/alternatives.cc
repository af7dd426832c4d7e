#include "decode/alternatives.h"

#include <atomic>
#include <cmath>
#include <utility>

#include "core/error.h"

namespace tolka::decode {
namespace {

// Finishes once, when all its results are in.
class Gathering {
 public:
  Gathering(size_t count, std::function<void(Result)> finish)
      : results_(count), missing_(count), finish_(std::move(finish)) {}

  void receive(size_t index, Result result) {
    results_[index] = std::move(result);
    if (--missing_ > 0) return;
    for (Result& failed : results_) {
      if (failed.error) return finish_(std::move(failed));
    }
    Result first = std::move(results_.front());
    first.runners_up.assign(std::make_move_iterator(results_.begin() + 1),
                            std::make_move_iterator(results_.end()));
    finish_(std::move(first));
  }

 private:
  std::vector<Result> results_;
  std::atomic<size_t> missing_;
  std::function<void(Result)> finish_;
};

// A forced token counts as certain, so its own log-probability is put back.
void complete(Scheduler& scheduler, const Request& request, const std::vector<Result>& starts) {
  const auto gathering = std::make_shared<Gathering>(starts.size(), request.finish);
  for (size_t i = 0; i < starts.size(); ++i) {
    Request completion = request;
    completion.search().hypotheses = 1;
    completion.search().controls.prefix = starts[i].tokens;
    completion.search().finish.added_length = -static_cast<int>(starts[i].tokens.size());
    completion.finish = [gathering, i, place = starts[i].tokens.size() - 1,
                         own = starts[i].token_scores.back()](Result result) {
      if (!result.error) {
        result.token_scores[place] = own;
        result.log_probability += own;
        result.score += own;
      }
      gathering->receive(i, std::move(result));
    };
    try {
      scheduler.submit(std::move(completion));
    } catch (...) {
      gathering->receive(i, {{}, 0, false, std::current_exception()});
    }
  }
}

void check_count(const char* what, int count) {
  require<OptionError>(count >= 1 && count <= ops::kMaxBeam,
                       "{} {} are asked for, but the number must be from 1 to {}", count, what,
                       ops::kMaxBeam);
}

}  // namespace

void submit_alternatives(Scheduler& scheduler, Request request, float least_probability) {
  check_count("alternatives", request.search().hypotheses);
  require<OptionError>(request.search().controls.prefix_bias == 0,
                       "alternatives need a prefix that is forced");
  Request opening = request;
  model::SearchOptions& search = opening.search();
  search.beam = search.hypotheses;
  search.min_length = search.max_length = static_cast<int>(search.controls.prefix.size()) + 1;
  require(search.max_length <= request.search().max_length, "the prefix leaves no room for alternatives");
  search.sampling = {};
  search.finish.patience = 1;
  search.coverage_penalty = 0;
  search.alignments = false;
  search.controls.required.clear();
  opening.finish = [&scheduler, request = std::move(request),
                    least = std::log(least_probability)](Result best) {
    if (best.error) return request.finish(std::move(best));
    std::vector<Result> starts = std::move(best.runners_up);
    while (!starts.empty() && starts.back().token_scores.back() < least) starts.pop_back();
    starts.insert(starts.begin(), std::move(best));
    complete(scheduler, request, starts);
  };
  scheduler.submit(std::move(opening));
}

void submit_samples(Scheduler& scheduler, Request request) {
  const int count = std::exchange(request.search().hypotheses, 1);
  check_count("samples", count);
  const auto gathering = std::make_shared<Gathering>(count, std::move(request.finish));
  for (int i = 0; i < count; ++i, ++request.search().sampling.seed) {
    request.finish = [gathering, i](Result result) { gathering->receive(i, std::move(result)); };
    scheduler.submit(request);
  }
}

}  // namespace tolka::decode
