#pragma once

#include <chrono>

#include "compat/ct2/model.h"

namespace tolka::compat::ct2 {

struct Hypothesis {
  Ids ids;
  Tokens tokens;
  float score = 0;
  std::vector<float> token_scores;
  std::vector<std::vector<float>> attention;  // [target, source].
  std::vector<float> logits = {};             // [steps, vocabulary].
};

// What one input gave. Each kind of call says which parts it fills.
struct Output {
  std::vector<Hypothesis> hypotheses;
  std::vector<float> values;
  std::vector<float> pooled;
  std::vector<std::pair<int, int>> path;
};

// A token of a greedy search, as it is chosen.
struct Step {
  int input;
  int hypothesis;
  int step;
  int id;
  float log_probability;
  bool is_last;
};

// The inputs of one call, under way. The model's thread only files their results and steps: the caller's own
// makes outputs of them, so no code of the caller's ever holds up the model. It must not outlive its model.
class Call {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  // Gets the results of an input's requests, in their order.
  using Finish = std::function<Output(std::vector<decode::Result>)>;
  // Gives the logits of a finished search, as a Hypothesis has them.
  using Replay = std::function<std::vector<float>(const decode::Result&)>;

  explicit Call(const Model& model);
  Call(Call&&) = default;
  // Cancels what is left.
  ~Call();

  // Each input is its requests, if it has any, and then add_input().
  void submit(decode::Request request, const std::function<void(decode::Request)>& send = {});
  // The same for a search with a beam of 1, which gives steps. The `forced` tokens, from its prompt, come
  // first. logits_of() needs a `replay`.
  void submit_streaming(decode::Request request, const Ids& forced, Replay replay);
  void add_input(Finish finish);

  size_t size() const { return inputs_.size(); }
  // False if the time ran out.
  bool wait(size_t input, Deadline deadline) const;
  // Waits for it, and throws its error. Only once for each.
  Output take(size_t input);

  // Waits until there is a step, or the call is over.
  bool wait_for_step(Deadline deadline) const;
  // Nothing if the call is over, or would have to wait.
  std::optional<Step> take_step();
  // Only once the step's input is done, and before take().
  std::vector<float> logits_of(const Step& step);
  // Ends a hypothesis with this step.
  void stop(const Step& step);
  void cancel();

 private:
  struct Shared;
  struct Input {
    size_t first_request;
    size_t end_request;
    Finish finish;
  };

  size_t requests_before() const { return inputs_.empty() ? 0 : inputs_.back().end_request; }

  const Model& model_;
  std::shared_ptr<Shared> shared_;
  std::vector<Input> inputs_;
  std::map<size_t, Replay> replays_;  // By request.
  std::map<size_t, std::vector<float>> replayed_;
};

}  // namespace tolka::compat::ct2
