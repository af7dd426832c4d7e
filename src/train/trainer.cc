#include "train/trainer.h"

#include <algorithm>
#include <chrono>

#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/prefetch.h"
#include "formats/own/folder.h"
#include "report/metrics_log.h"
#include "train/checkpoint.h"
#include "train/initial_weights.h"
#include "train/meter.h"
#include "train/run_folder.h"
#include "train/task.h"

namespace tolka::train {
namespace {

using Buffer = FlatParameters::Buffer;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kUsualSaveInterval{10};

bool is_due(Index step, Index every) {
  return every > 0 && step % every == 0;
}

// A start token that is never chosen stands for Marian's vector of zeros.
int frozen_token(const model::TokenRules& rules) {
  return std::binary_search(rules.banned.begin(), rules.banned.end(), rules.start) ? rules.start : ops::kNone;
}

std::map<std::string, std::string> identity_of(const Task& task, const Options& options) {
  std::map<std::string, std::string> identity = task.identity;
  corpus::Fingerprint vocabulary;
  for (const auto* tokenizer : {&task.model.source_tokenizer, &task.model.target_tokenizer}) {
    for (const std::string& piece : (*tokenizer)->pieces()) vocabulary.add(piece);
  }
  corpus::Fingerprint shapes;
  for (const model::Parameter& parameter : model::list_parameters(task.model.config)) {
    shapes.add(parameter.name);
    for (const Index size : parameter.shape) shapes.add(size);
  }
  identity["model's shape"] = shapes.text();
  identity["vocabulary"] = vocabulary.text();
  identity["--seed"] = std::to_string(options.seed);
  identity["--max-length"] = std::to_string(task.recipe.max_length);
  identity["choice between --preset and --from-model"] = options.from_model.empty() ? "new" : "tuned";
  return identity;
}

void refuse_changes(const RunState& state, const std::map<std::string, std::string>& identity,
                    const Path& folder) {
  std::string changes;
  for (const auto& [name, value] : identity) {
    const auto old = state.identity.find(name);
    if (old != state.identity.end() && old->second == value) continue;
    changes += fmt::format("{}{}{}", changes.empty() ? "" : ", ", name[0] == '-' ? "" : "the ", name);
  }
  require(changes.empty(),
          "cannot resume the run in {}, as this has changed since its checkpoint: {}; restore that, or "
          "choose another folder",
          folder.string(), changes);
}

class Trainer {
 public:
  Trainer(const Options& options, Host& host, const RunFolder& folder, std::unique_ptr<ops::Backend> backend,
          Task task, RunState state)
      : options_(options),
        host_(host),
        folder_(folder),
        backend_(std::move(backend)),
        task_(std::move(task)),
        recipe_(task_.recipe),
        state_(std::move(state)),
        learner_(
            *backend_, task_.model.config,
            {recipe_.dropout, recipe_.label_smoothing, options.recompute, recipe_.optimizer.average_rate > 0,
             frozen_token(task_.model.rules), static_cast<uint64_t>(options.seed)}),
        batches_(corpus::prefetch(task_.batches(state_.position))),
        log_(options.folder, state_.step),
        meter_(backend_->traits().peak_flops) {
    const DType type = backend_->traits().activation_type;
    if (folder_.has_checkpoint()) {
      read_buffers(folder_.checkpoint(), learner_.parameters());
      saved_step_ = state_.step;
    } else {
      start_afresh();
    }
    task_.model.parameters = nullptr;
    if (type == DType::kBFloat16) task_.model.trained_in_bfloat16 = true;
    if (type != DType::kFloat16) state_.optimizer.loss_scale = 1;
    if (options.pass_tokens || state_.pass_tokens == 0) {
      state_.pass_tokens = options.pass_tokens.value_or(learner_.fit_pass_tokens(recipe_.max_length));
    }
    const Metric metric = options.metric.value_or(options.translates() ? Metric::kBleu : Metric::kLoss);
    metric_ = metric == Metric::kLoss ? "loss" : (metric == Metric::kBleu ? "bleu" : "chrf");
    if (const std::string yardstick = metric_ + " " + task_.validation_fingerprint;
        yardstick != state_.yardstick) {
      if (state_.best_score)
        host_.note("the validation set or metric has changed, so the best model is chosen afresh");
      state_.yardstick = yardstick;
      state_.best_score.reset();
      state_.stalls = 0;
    }
  }

  Summary run() {
    const Index steps = recipe_.optimizer.steps;
    host_.note(fmt::format("training {}", task_.description));
    host_.note(fmt::format("{} steps of {} tokens{}, on {}", steps, recipe_.batch_tokens,
                           state_.step > 0 ? fmt::format(", resumed after step {}", state_.step) : "",
                           backend_->traits().description));
    // The first checkpoint comes just before the first model, and the run may have died between them.
    if (saved_step_ >= 0 && !folder_.has_model() && state_.best_step == state_.step) save_model();
    if (steps == 0 && saved_step_ < 0) conclude_step();
    bool stopped = false;
    while (!is_over() && !(stopped = host_.wants_to_stop())) {
      take_step();
      conclude_step();
    }
    if (state_.step > 0) save();
    if (stopped) {
      host_.note(fmt::format("saved after step {}; the same command goes on from there", state_.step));
    } else {
      host_.note(fmt::format(
          "{}; the model in {} is that of step {}",
          state_.step < steps ? fmt::format("stopped early, after {} validations with no gain", state_.stalls)
                              : "done",
          options_.folder.string(), state_.best_step));
    }
    return {state_.step, meter_.labels(), meter_.seconds(), stopped};
  }

 private:
  void start_afresh() {
    formats::StoredModel& model = task_.model;
    if (!model.parameters)
      model.parameters = initial_weights(model.config, options_.seed, frozen_token(model.rules));
    FlatParameters& parameters = learner_.parameters();
    parameters.write(Buffer::kWeights, model.parameters);
    if (parameters.has(Buffer::kAverage))
      parameters.write(Buffer::kAverage, parameters.read(Buffer::kWeights));
    state_.optimizer = first_state(backend_->traits().activation_type);
    formats::write_description(options_.folder, model);
  }

  bool validates() const { return task_.validate && recipe_.valid_every > 0; }
  bool is_over() const {
    return state_.step >= recipe_.optimizer.steps ||
           (options_.patience > 0 && state_.stalls >= options_.patience);
  }

  void take_step() {
    const Clock::time_point start = Clock::now();
    const corpus::Batch batch = batches_->next().value();
    const Learner::Totals totals =
        learner_.add_gradients(batch.examples, state_.step, state_.pass_tokens, state_.optimizer.loss_scale);
    const Update result =
        update(learner_.parameters(), recipe_.optimizer, state_.optimizer, state_.step,
               totals.loss / static_cast<double>(totals.labels), backend_->traits().activation_type);
    ++state_.step;
    state_.position = batch.next;
    meter_.add(totals, result, std::chrono::duration<double>(Clock::now() - start).count());

    const Index steps = recipe_.optimizer.steps;
    host_.progress(static_cast<double>(state_.step) / static_cast<double>(steps),
                   [&] { return meter_.line(state_.step, steps); });
    if (!is_due(state_.step, recipe_.log_every) && state_.step != steps) return;
    log_.scalars(state_.step, meter_.figures());
    host_.note(meter_.line(state_.step, steps));
    meter_.reset();
  }

  void conclude_step() {
    const bool is_last = state_.step == recipe_.optimizer.steps;
    if (validates() && (is_last || is_due(state_.step, recipe_.valid_every))) validate();
    const bool save_is_due =
        options_.save_every ? is_due(state_.step, *options_.save_every) : Clock::now() >= next_save_;
    if (is_last || save_is_due) save();
  }

  model::ParameterSource judged_weights() {
    const FlatParameters& parameters = learner_.parameters();
    return parameters.read(parameters.has(Buffer::kAverage) ? Buffer::kAverage : Buffer::kWeights);
  }

  Validation run_validation() {
    if (!validation_backend_) validation_backend_ = host_.open_backend();
    const model::Transformer model(*validation_backend_, task_.model.config, judged_weights());
    decode::BatchLimits limits = task_.validation_limits;
    if (limits.requests == 0)
      limits.requests = std::min<Index>(validation_backend_->traits().batch_size, 256);
    decode::Scheduler scheduler(model, task_.model.rules, limits);
    return task_.validate(scheduler);
  }

  void validate() {
    const Validation validation = run_validation();
    const double score = validation.scores.at(metric_);
    // BLEU stays at 0 until a model gets four words right, so there a tie is no stall.
    const bool is_best =
        !state_.best_score || (metric_ == "loss" ? score < *state_.best_score
                                                 : score > *state_.best_score || *state_.best_score == 0);
    std::vector<std::pair<std::string, double>> figures;
    std::string line = fmt::format("validation after step {}:", state_.step);
    for (const auto& [name, value] : validation.scores) {
      figures.emplace_back("valid_" + name, value);
      line += fmt::format(" {} {:.{}f},", name, value, name == "loss" ? 4 : 2);
    }
    log_.scalars(state_.step, figures);
    host_.note(line +
               (is_best ? " the best so far" : fmt::format(" no better than step {}", state_.best_step)));
    if (!validation.sample.empty()) {
      log_.text(state_.step, "sample", validation.sample);
      host_.note("sample: " + printable(validation.sample));
    }
    state_.stalls = is_best ? 0 : state_.stalls + 1;
    if (!is_best) return;
    state_.best_score = score;
    keep_model();
  }

  // A folder never has a model and no checkpoint, since a new run would refuse it.
  void keep_model() {
    state_.best_step = state_.step;
    if (saved_step_ < 0) save_checkpoint();
    save_model();
  }

  // Until validation has chosen a model, the latest one is kept.
  void save() {
    if (saved_step_ == state_.step) return;
    if (!state_.best_score) keep_model();
    if (saved_step_ != state_.step) save_checkpoint();
  }

  void save_model() {
    formats::StoredModel model = task_.model;
    model.parameters = judged_weights();
    formats::write_model(options_.folder, model);
  }

  void save_checkpoint() {
    write_checkpoint(folder_.checkpoint(), state_, learner_.parameters(), task_.model.config);
    saved_step_ = state_.step;
    next_save_ = Clock::now() + kUsualSaveInterval;
  }

  const Options& options_;
  Host& host_;
  const RunFolder& folder_;
  std::unique_ptr<ops::Backend> backend_;
  std::unique_ptr<ops::Backend> validation_backend_;
  Task task_;
  const Recipe& recipe_;
  RunState state_;
  Learner learner_;
  std::unique_ptr<corpus::Batches> batches_;
  report::MetricsLog log_;
  Meter meter_;
  std::string metric_;
  Index saved_step_ = -1;
  Clock::time_point next_save_ = Clock::now() + kUsualSaveInterval;
};

}  // namespace

Summary train(const Options& options, Host& host) {
  check_options(options);
  if (options.from_model.empty()) preset_for(options, 0);  // Refuses a wrong name before any data is read.
  std::unique_ptr<ops::Backend> backend = host.open_backend();
  const RunFolder folder(options.folder);
  const bool resumes = folder.has_checkpoint();
  RunState state = resumes ? read_run_state(folder.checkpoint()) : RunState();
  Task task = options.translates() ? translation_task(options, resumes, host) : language_task(options, host);
  const std::map<std::string, std::string> identity = identity_of(task, options);
  if (resumes) refuse_changes(state, identity, options.folder);
  state.identity = identity;
  return Trainer(options, host, folder, std::move(backend), std::move(task), std::move(state)).run();
}

}  // namespace tolka::train
