#pragma once

#include <chrono>

#include "decode/scheduler.h"
#include "train/checkpoint.h"
#include "train/plan.h"
#include "train/summary.h"

namespace tolka::train {

using Scores = std::map<std::string, double>;

// What a run starts from: a checkpoint, or else the model's parameters.
struct Start {
  formats::StoredModel model;
  RunState state;
  Path checkpoint = {};
  // With no checkpoint, what another program's files hold of the buffers. Those that the plan does not need
  // are passed over.
  std::map<FlatParameters::Buffer, model::ParameterSource> buffers = {};
};

struct Step {
  Tally before;
  corpus::Position position;  // Before it.
  Index examples = 0;
  ForwardBackward::Totals totals;
  Update update{};
  double seconds = 0;
};

// What a program adds to the loop: its device, its tests, its log lines and its files.
class Callbacks {
 public:
  virtual ~Callbacks() = default;

  // The loop's device once more, for evaluations.
  virtual std::unique_ptr<ops::Backend> open_backend() = 0;
  // From the first call on there is work to lose. True makes the loop save and end.
  virtual bool wants_to_stop() = 0;
  virtual void note(const std::string& text) = 0;

  virtual void stepped(const Step& step) = 0;
  // Runs one of the plan's evaluations on a scheduler of the weights to be judged.
  virtual Scores evaluate(size_t evaluation, decode::Scheduler& scheduler) = 0;
  // After the first evaluation, when the standings have taken its scores in. One with no stalls has a new
  // best.
  virtual void judged(const Scores& /*scores*/) {}
  // The weights that the callbacks kept as the best, if any. They are put to the first evaluation
  // when a run resumes with other criteria.
  virtual model::ParameterSource kept_parameters() { return nullptr; }
  // `is_periodic` is false at an end of the run that falls between the plan's saves.
  virtual void save(bool is_periodic) = 0;
};

// The one training loop. After a step come the evaluations that are due, and then the save.
class Loop {
 public:
  // `group` may be null. It ends with run().
  Loop(std::unique_ptr<ops::Backend> backend, const ProcessGroup* group, TrainingPlan plan, Start start);

  Summary run(Callbacks& callbacks);

  // The description and the peak are those of the whole process group.
  const ops::BackendTraits& traits() const { return traits_; }
  const TrainingPlan& plan() const { return plan_; }
  const RunState& state() const { return state_; }
  // Without parameters.
  const formats::StoredModel& description() const { return model_; }
  // With the average of the weights, if there is one. They are valid until the next step.
  formats::StoredModel judged_model() const;
  void write_checkpoint(const Path& file) const;

 private:
  using Clock = std::chrono::steady_clock;

  FlatParameters& parameters() { return forward_backward_.parameters(); }
  void start_afresh(const Start& start);
  void match_standings(Callbacks& callbacks);
  bool score_kept_model(Callbacks& callbacks);
  bool has_reached_limit() const;
  bool has_stalled() const;
  Step take_step(const corpus::Batch& batch, Clock::time_point start);
  void conclude(Callbacks& callbacks, const Tally& before, bool is_last);
  std::vector<Scores> score(Callbacks& callbacks, const std::vector<size_t>& evaluations,
                            const model::ParameterSource& weights);
  void evaluate(Callbacks& callbacks, const std::vector<size_t>& evaluations);
  void judge(const Scores& scores);
  void save(Callbacks& callbacks, bool is_periodic);

  std::unique_ptr<ops::Backend> backend_;
  std::unique_ptr<ops::Backend> evaluation_backend_;
  const ProcessGroup* group_;
  ops::BackendTraits traits_;
  formats::StoredModel model_;
  TrainingPlan plan_;
  RunState state_;
  ForwardBackward forward_backward_;
  std::unique_ptr<corpus::Batches> batches_;
  bool is_saved_;
  std::vector<Index> evaluated_steps_;
  Clock::time_point next_save_;
};

}  // namespace tolka::train
