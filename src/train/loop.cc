#include "train/loop.h"

#include <algorithm>
#include <utility>

#include "corpus/prefetch.h"
#include "train/data_parallel.h"
#include "train/memory.h"

namespace tolka::train {
namespace {

using Buffer = FlatParameters::Buffer;

constexpr std::chrono::minutes kUsualSaveInterval{10};

ForwardBackward make_forward_backward(ops::Backend& backend, const formats::StoredModel& model,
                                      const TrainingPlan& plan, const ProcessGroup* group) {
  ForwardBackward::Options options = plan.forward_backward;
  options.averages = plan.optimizer.average_rate > 0;
  options.rounds = plan.optimizer.rounding_bits > 0;
  if (group != nullptr) start_workers(*group, backend.traits(), model, options);
  return {backend, model.config, options, group, model.parameters};
}

bool beats(double score, const std::optional<double>& best, const Criterion& criterion) {
  if (!std::isfinite(score)) return false;
  if (!best || (criterion.waits_at_zero && *best == 0)) return true;
  return (criterion.lower_is_better ? *best - score : score - *best) > criterion.margin;
}

}  // namespace

Loop::Loop(std::unique_ptr<ops::Backend> backend, const ProcessGroup* group, TrainingPlan plan, Start start)
    : backend_(std::move(backend)),
      group_(group),
      traits_(backend_->traits()),
      model_(std::move(start.model)),
      plan_(std::move(plan)),
      state_(std::move(start.state)),
      forward_backward_(make_forward_backward(*backend_, model_, plan_, group)),
      batches_(plan_.batches(state_.position)),
      is_saved_(!start.checkpoint.empty() || state_.step > 0),
      evaluated_steps_(plan_.evaluations.size(), is_saved_ ? state_.step : -1) {
  start.checkpoint.empty() ? start_afresh(start) : read_buffers(start.checkpoint, parameters());
  model_.parameters = nullptr;
  if (group != nullptr) {
    const int ranks = group->ranks->size();
    traits_.peak_flops *= ranks;
    traits_.description += fmt::format(", as the first of {} rank{} over {}{}", ranks, ranks == 1 ? "" : "s",
                                       parameters().transport_name(), group->shards ? ", sharded" : "");
  }
  const DType type = traits().activation_type;
  if (type == DType::kBFloat16) model_.trained_in_bfloat16 = true;
  if (type != DType::kFloat16) state_.optimizer.loss_scale = 1;
  if (plan_.pass_tokens || state_.pass_tokens == 0)
    state_.pass_tokens = plan_.pass_tokens.value_or(
        fit_pass_tokens(*backend_, model_.config, plan_.forward_backward.recompute, plan_.max_length));
  state_.pass_tokens = std::min(state_.pass_tokens, plan_.most_pass_tokens.value_or(state_.pass_tokens));
}

void Loop::start_afresh(const Start& start) {
  const auto weights = start.buffers.find(Buffer::kWeights);
  parameters().write(Buffer::kWeights, weights != start.buffers.end() ? weights->second : model_.parameters);
  if (plan_.optimizer.rounding_bits > 0) {
    parameters().round(plan_.optimizer.rounding_bits);
    parameters().discard(Buffer::kRoundingErrors);
  }
  if (parameters().has(Buffer::kAverage))
    parameters().write(Buffer::kAverage, parameters().read(Buffer::kWeights));
  for (const auto& [buffer, source] : start.buffers) {
    if (buffer != Buffer::kWeights && parameters().has(buffer)) parameters().write(buffer, source);
  }
  state_.optimizer = first_state(traits().activation_type);
  if (start.buffers.count(Buffer::kSecondMoments) != 0) state_.optimizer.updates = state_.step;
}

Summary Loop::run(Callbacks& callbacks) {
  match_standings(callbacks);
  batches_ = corpus::prefetch(std::move(batches_), plan_.examples_ahead,
                              [&callbacks] { return callbacks.wants_to_stop(); });
  next_save_ = Clock::now() + kUsualSaveInterval;
  std::vector<size_t> first_evaluations;
  for (size_t i = 0; i < plan_.evaluations.size(); ++i) {
    if (plan_.evaluations[i].at_start && !is_saved_) first_evaluations.push_back(i);
  }
  evaluate(callbacks, first_evaluations);

  Summary summary;
  while (!has_reached_limit() && !has_stalled() && !(summary.stopped = callbacks.wants_to_stop())) {
    const Clock::time_point start = Clock::now();
    const std::optional<corpus::Batch> batch = batches_->next();
    if (!batch) {
      summary.stopped = callbacks.wants_to_stop();
      break;
    }
    const Step step = take_step(*batch, start);
    summary.labels += step.totals.labels;
    summary.seconds += step.seconds;
    callbacks.stepped(step);
    if (!is_diverging(state_.optimizer)) conclude(callbacks, step.before, has_reached_limit());
  }
  batches_.reset();
  if (is_diverging(state_.optimizer)) fail_as_diverged(state_.optimizer, traits().activation_type);
  if (!summary.stopped) {
    conclude(callbacks, state_.tally(), /*is_last=*/true);
  } else if (state_.step > 0) {
    save(callbacks, /*is_periodic=*/false);
  }
  if (group_ != nullptr) stop_workers(*group_);
  summary.step = state_.step;
  return summary;
}

// Gives each criterion its standing, in their order.
void Loop::match_standings(Callbacks& callbacks) {
  if (plan_.criteria.empty()) return;
  const std::vector<Standing> old = std::exchange(state_.standings, {});
  bool has_changed = false;
  for (const Criterion& criterion : plan_.criteria) {
    const std::string yardstick = criterion.name + " " + criterion.data;
    const auto found = std::find_if(
        old.begin(), old.end(), [&](const Standing& standing) { return standing.yardstick == yardstick; });
    has_changed = has_changed || found == old.end();
    state_.standings.push_back(found != old.end() ? *found
                                                  : Standing{yardstick, {}, old.front().best_step, 0});
  }
  if (has_changed && !score_kept_model(callbacks) && old.front().best_score)
    callbacks.note("the validation set or metric has changed, so the best model is chosen afresh");
}

// Makes the callbacks' model the one to beat. False if there is none.
bool Loop::score_kept_model(Callbacks& callbacks) {
  const model::ParameterSource kept = plan_.evaluations.empty() ? nullptr : callbacks.kept_parameters();
  if (!kept) return false;
  const Scores scores = score(callbacks, {0}, kept).front();
  for (size_t i = 0; i < plan_.criteria.size(); ++i) {
    Standing& standing = state_.standings[i];
    const std::string& name = plan_.criteria[i].name;
    if (std::isfinite(scores.at(name))) standing.best_score = scores.at(name);
    callbacks.note(
        fmt::format("the validation set or metric has changed; the model of step {} now has a {} of {:.4f}",
                    standing.best_step, name, scores.at(name)));
  }
  return true;
}

bool Loop::has_reached_limit() const {
  return std::any_of(plan_.limits.begin(), plan_.limits.end(),
                     [&](Amount limit) { return state_.tally().reaches(limit); });
}

bool Loop::has_stalled() const {
  if (plan_.patience == 0 || plan_.criteria.empty()) return false;
  const auto stalled = [&](const Standing& standing) { return standing.stalls >= plan_.patience; };
  const std::vector<Standing>& standings = state_.standings;
  if (plan_.stalling == Stalling::kOfFirst) return stalled(standings.front());
  return plan_.stalling == Stalling::kOfAny ? std::any_of(standings.begin(), standings.end(), stalled)
                                            : std::all_of(standings.begin(), standings.end(), stalled);
}

Step Loop::take_step(const corpus::Batch& batch, Clock::time_point start) {
  const float scale = state_.optimizer.loss_scale;
  Step step{state_.tally(), state_.position, static_cast<Index>(batch.examples.size()),
            group_ != nullptr ? accumulate_across_ranks(*group_, forward_backward_, batch.examples,
                                                        state_.step, state_.pass_tokens, scale)
                              : forward_backward_.accumulate_gradients(batch.examples, state_.step,
                                                                       state_.pass_tokens, scale)};
  const ForwardBackward::Totals& totals = step.totals;
  step.update = update(parameters(), plan_.optimizer, state_.optimizer, step.before,
                       (totals.loss + totals.alignment_loss) / static_cast<double>(totals.labels),
                       totals.labels, traits().activation_type);
  ++state_.step;
  state_.labels += totals.labels;
  state_.position = batch.next;
  is_saved_ = false;
  step.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return step;
}

void Loop::conclude(Callbacks& callbacks, const Tally& before, bool is_last) {
  const Tally now = state_.tally();
  std::vector<size_t> evaluations;
  for (size_t i = 0; i < plan_.evaluations.size(); ++i) {
    if (evaluated_steps_[i] != now.steps && (is_last || now.passes(plan_.evaluations[i].every, before)))
      evaluations.push_back(i);
  }
  const bool is_periodic =
      plan_.save_every ? now.passes(*plan_.save_every, before) : Clock::now() >= next_save_;
  std::exception_ptr failure;  // It must not cost the weights that were to be saved.
  try {
    evaluate(callbacks, evaluations);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (is_periodic || is_last) save(callbacks, is_periodic);
  if (failure) std::rethrow_exception(failure);
}

std::vector<Scores> Loop::score(Callbacks& callbacks, const std::vector<size_t>& evaluations,
                                const model::ParameterSource& weights) {
  if (!evaluation_backend_) evaluation_backend_ = callbacks.open_backend();
  const std::unique_ptr<model::Transformer> model =
      forward_backward_.model_with(weights, *evaluation_backend_);
  decode::BatchLimits limits = plan_.evaluation_limits;
  if (limits.requests == 0) limits.requests = std::min<Index>(evaluation_backend_->traits().batch_size, 256);
  decode::Scheduler scheduler(*model, model_.rules, limits);
  std::vector<Scores> scores;
  scores.reserve(evaluations.size());
  for (const size_t evaluation : evaluations) scores.push_back(callbacks.evaluate(evaluation, scheduler));
  return scores;
}

void Loop::evaluate(Callbacks& callbacks, const std::vector<size_t>& evaluations) {
  if (evaluations.empty()) return;
  const std::vector<Scores> scores = score(callbacks, evaluations, judged_model().parameters);
  for (const size_t evaluation : evaluations) evaluated_steps_[evaluation] = state_.step;
  if (evaluations.front() != 0 || plan_.criteria.empty()) return;
  judge(scores.front());
  callbacks.judged(scores.front());
}

void Loop::judge(const Scores& scores) {
  is_saved_ = false;
  for (size_t i = 0; i < plan_.criteria.size(); ++i) {
    Standing& standing = state_.standings[i];
    const double score = scores.at(plan_.criteria[i].name);
    ++standing.stalls;
    if (beats(score, standing.best_score, plan_.criteria[i]))
      standing = {standing.yardstick, score, state_.step, 0};
  }
}

void Loop::save(Callbacks& callbacks, bool is_periodic) {
  if (is_saved_) return;
  // Until an evaluation has chosen a model, the latest is the best.
  for (Standing& standing : state_.standings) {
    if (!standing.best_score) standing.best_step = state_.step;
  }
  callbacks.save(is_periodic);
  is_saved_ = true;
  next_save_ = Clock::now() + kUsualSaveInterval;
}

formats::StoredModel Loop::judged_model() const {
  const FlatParameters& parameters = forward_backward_.parameters();
  formats::StoredModel model = model_;
  model.parameters = parameters.read(parameters.has(Buffer::kAverage) ? Buffer::kAverage : Buffer::kWeights);
  return model;
}

void Loop::write_checkpoint(const Path& file) const {
  train::write_checkpoint(file, state_, forward_backward_.parameters(), model_.config);
}

}  // namespace tolka::train
