// `tolka train`: its plan, its lines and its folder.

#include "train/trainer.h"

#include <algorithm>

#include "core/error.h"
#include "formats/hf/family.h"
#include "model/range.h"
#include "report/metrics_log.h"
#include "train/initial_weights.h"
#include "train/loop.h"
#include "train/memory.h"
#include "train/meter.h"
#include "train/run_folder.h"
#include "train/starting_model.h"
#include "train/task.h"

namespace tolka::train {
namespace {

constexpr const char* kLoraKey = "--lora";
constexpr const char* kOptimizerKey = "--optimizer";

// A translator's start token that is never chosen stands for Marian's vector of zeros.
int frozen_token(const formats::StoredModel& model) {
  const model::TokenRules& rules = model.rules;
  const bool is_banned = std::binary_search(rules.banned.begin(), rules.banned.end(), rules.start);
  return is_banned && formats::kind_of(model.config) == formats::ModelKind::kTranslator ? rules.start
                                                                                        : ops::kNone;
}

Task task_of(const Options& options, bool resumes, Host& host) {
  formats::StoredModel model =
      options.from_model.empty() ? formats::StoredModel() : read_model_to_tune(options, host);
  if (model.config.mel_bins > 0) return speech_task(std::move(model), options, host);
  require<OptionError>(options.metric != "wer", "--valid-metric wer is for speech recognisers");
  if (options.translates()) return translation_task(std::move(model), options, resumes, host);
  return (options.chats.empty() ? language_task : chat_task)(std::move(model), options, host);
}

// A checkpoint keeps the optimizer that it began with. Those of format 1 name none, and have no LoRA.
Options continued(Options options, Identity& old) {
  old.emplace(kLoraKey, "0");
  const bool uses_muon = old.emplace(kOptimizerKey, "adamw").first->second == "muon";
  if (!options.optimizer) options.optimizer = uses_muon ? OptimizerKind::kMuon : OptimizerKind::kAdamW;
  return options;
}

Identity identity_of_run(const Task& task, const Options& options) {
  Identity identity = identity_of(task.model.config);
  identity.insert(task.identity.begin(), task.identity.end());
  identity["vocabulary"] = vocabulary_fingerprint(task.model);
  identity[kLoraKey] = std::to_string(task.model.config.lora.rank);
  identity[kOptimizerKey] = task.recipe.uses_muon ? "muon" : "adamw";
  identity["--seed"] = std::to_string(options.seed);
  identity["--max-length"] = std::to_string(task.recipe.max_length);
  identity["choice between --preset and --from-model"] = options.from_model.empty() ? "new" : "tuned";
  return identity;
}

// The run's own folder may stand for the model that it started from. A checkpoint that did not record that
// model never does, as the one given now may be another.
void identify_start(const Task& task, const Options& options, const Identity& old, Identity& identity) {
  constexpr const char* kKey = "--from-model";
  const auto known = old.find(kKey);
  if (options.from_model.empty() || (!old.empty() && known == old.end())) return;
  if (task.model.adapter) {
    identity[kKey] = task.model.adapter->base_fingerprint;
    return;
  }
  std::error_code ignored;
  const bool is_own =
      known != old.end() && std::filesystem::equivalent(options.from_model, options.folder, ignored);
  identity[kKey] = is_own ? known->second : weights_fingerprint(task.model);
}

// Makes the standing that of the folder's model, and refuses to go on if that could only be lost.
void reconcile(const RunFolder& folder, const TrainingPlan& plan, const Options& options, RunState& state) {
  Standing& standing = state.standings.front();
  if (standing.best_step == 0) folder.adopt_start();
  if (folder.has_model()) {
    require<OptionError>(
        !standing.best_score || !plan.evaluations.empty(),
        "cannot resume the run in {} without validation, which chose its model, that of step {}; give the "
        "--valid-* flags again, or move {} away to have the latest weights instead",
        options.folder.string(), standing.best_step, folder.weights_file().filename().string());
  } else if (standing.best_step != state.step || plan.evaluations.empty()) {
    standing = {"", {}, state.step, 0};
  }
}

// Then it has zeros in that bias's place.
bool lacks(const formats::StoredModel& model, const char* bias) {
  return model.family && formats::hf::place_of(*model.family, bias).layout.lacks_bias;
}

TrainingPlan plan_of(const Task& task, const Options& options) {
  const Recipe& recipe = task.recipe;
  TrainingPlan plan;
  plan.forward_backward.dropout = recipe.dropout;
  plan.forward_backward.label_smoothing = recipe.label_smoothing;
  plan.forward_backward.recompute = options.recompute;
  plan.forward_backward.frozen_token = frozen_token(task.model);
  plan.forward_backward.uses_muon = recipe.uses_muon;
  if (!options.pairs.links.empty())
    plan.forward_backward.alignment_weight = options.alignment_weight.value_or(0.1F);
  // A Llama with biases has none in its norms, and transformers could not take them back.
  plan.forward_backward.holds_norm_biases = task.model.config.positions == model::Positions::kRope;
  plan.forward_backward.holds_attention_biases = lacks(task.model, "decoder.0.self.query.bias");
  plan.forward_backward.holds_feed_forward_biases = lacks(task.model, "decoder.0.feed_forward.in.bias");
  plan.forward_backward.seed = options.seed;
  plan.optimizer = recipe.optimizer;
  plan.batches = task.batches;
  plan.max_length = static_cast<int>(task.longest);
  plan.pass_tokens = options.pass_tokens;
  plan.limits = {{recipe.optimizer.steps}};
  if (options.save_every) plan.save_every = Amount{*options.save_every};
  if (task.validate && recipe.valid_every > 0)
    plan.evaluations = {{{recipe.valid_every}, /*at_start=*/!options.from_model.empty()}};
  plan.evaluation_limits = task.validation_limits;
  const bool translates = options.translates() && task.model.config.mel_bins == 0;
  const Judge& judge = task.judge;
  std::string metric = judge.is_learned ? Judge::kLearned : options.metric;
  if (metric.empty()) metric = translates ? "bleu" : "loss";
  const bool falls = metric == "loss" || metric == "wer" || judge.lower_is_better;
  // BLEU stays at 0 until a model gets four words right, so there a tie is no stall.
  plan.criteria = {{metric, task.validation_fingerprint + judge.settings, falls, 0, !falls}};
  plan.patience = options.patience;
  return plan;
}

class TrainerCallbacks : public Callbacks {
 public:
  TrainerCallbacks(const Options& options, Host& host, const RunFolder& folder, const Task& task, Loop& loop)
      : options_(options),
        host_(host),
        folder_(folder),
        task_(task),
        loop_(loop),
        steps_(task.recipe.optimizer.steps),
        log_(options.folder, step()),
        meter_(loop.traits().peak_flops),
        saved_step_(folder.has_checkpoint() ? step() : -1) {}

  Summary run() {
    folder_.describe(loop_.description());
    note(fmt::format("training {}", task_.description));
    note(fmt::format("{} steps of {} tokens{}{}, on {}", steps_, task_.recipe.batch_tokens,
                     options_.lora_rank       ? fmt::format(" with LoRA of rank {}", *options_.lora_rank)
                     : task_.recipe.uses_muon ? " with Muon"
                                              : "",
                     step() > 0 ? fmt::format(", resumed after step {}", step()) : "",
                     loop_.traits().description));
    // The first checkpoint comes just before the first model, and the run may have died between them.
    if (saved_step_ >= 0 && !folder_.has_model()) keep_model();
    const Summary summary = loop_.run(*this);
    if (summary.stopped) {
      note(fmt::format("saved after step {}; the same command goes on from there", step()));
    } else {
      note(fmt::format(
          "{}; the model in {} is that of step {}{}",
          step() < steps_ ? fmt::format("stopped early, after {} validations with no gain", standing().stalls)
                          : "done",
          options_.folder.string(), standing().best_step,
          step() > 0 && standing().best_step == 0 ? ", as no step did better than the starting model" : ""));
    }
    return summary;
  }

  std::unique_ptr<ops::Backend> open_backend() override {
    return host_.open_backend(model::may_outgrow_float16(loop_.description().config));
  }
  bool wants_to_stop() override { return host_.wants_to_stop(); }
  void note(const std::string& text) override { host_.note(text); }

  void stepped(const Step& last) override {
    meter_.add(last.totals, last.update, last.seconds);
    host_.progress(static_cast<double>(step()) / static_cast<double>(steps_),
                   [&] { return meter_.line(step(), steps_); });
    if (step() % task_.recipe.log_every != 0 && step() != steps_) return;
    log_.scalars(step(), meter_.figures());
    note(meter_.line(step(), steps_));
    meter_.reset();
  }

  Scores evaluate(size_t /*evaluation*/, decode::Scheduler& scheduler) override {
    Validation validation = task_.validate(scheduler);
    sample_ = std::move(validation.sample);
    return validation.scores;
  }

  void judged(const Scores& scores) override {
    const bool is_best = standing().stalls == 0;
    std::vector<std::pair<std::string, double>> figures;
    std::string line = fmt::format("validation after step {}:", step());
    for (const auto& [name, value] : scores) {
      figures.emplace_back("valid_" + name, value);
      line += fmt::format(" {} {:.{}f},", name, value, name == "loss" || name == Judge::kLearned ? 4 : 2);
    }
    log_.scalars(step(), figures);
    note(line +
         (is_best ? " the best so far" : fmt::format(" no better than step {}", standing().best_step)));
    if (!sample_.empty()) {
      log_.text(step(), "sample", sample_);
      note("sample: " + printable(sample_));
    }
    if (!is_best) return;
    if (step() == 0 && saved_step_ < 0) return folder_.set_aside(loop_.judged_model());
    keep_model();
    // A checkpoint that did not know of this model would let a worse one replace it.
    if (saved_step_ != step()) save_checkpoint();
  }

  model::ParameterSource kept_parameters() override {
    return folder_.has_model() ? folder_.read_weights() : nullptr;
  }

  // Until validation has chosen a model, the latest one is kept.
  void save(bool /*is_periodic*/) override {
    if (!standing().best_score) keep_model();
    if (saved_step_ != step()) save_checkpoint();
    folder_.adopt_start();
  }

 private:
  Index step() const { return loop_.state().step; }
  const Standing& standing() const { return loop_.state().standings.front(); }

  // A folder never has a model and no checkpoint, since a new run would refuse it.
  void keep_model() {
    if (saved_step_ < 0) save_checkpoint();
    folder_.write_weights(loop_.judged_model());
  }

  void save_checkpoint() {
    loop_.write_checkpoint(folder_.checkpoint());
    saved_step_ = step();
  }

  const Options& options_;
  Host& host_;
  const RunFolder& folder_;
  const Task& task_;
  Loop& loop_;
  Index steps_;
  report::MetricsLog log_;
  Meter meter_;
  Index saved_step_;
  std::string sample_;
};

}  // namespace

Summary train(const Options& given, Host& host, const ProcessGroup* group) {
  check_options(given);
  std::unique_ptr<ops::Backend> backend = host.open_backend(/*avoids_float16=*/false);
  const RunFolder folder(given.folder, given.lora_rank.has_value());
  const bool resumes = folder.has_checkpoint();
  RunState state = resumes ? read_run_state(folder.checkpoint()) : RunState();
  const Options options = resumes ? continued(given, state.identity) : given;
  Task task = task_of(options, resumes, host);
  formats::StoredModel& model = task.model;
  if (backend->traits().activation_type == DType::kFloat16 && model::may_outgrow_float16(model.config)) {
    backend = nullptr;
    backend = host.open_backend(/*avoids_float16=*/true);
  }
  TrainingPlan plan = plan_of(task, options);
  require_room(*backend, model, plan, group);
  Identity identity = identity_of_run(task, options);
  identify_start(task, options, state.identity, identity);
  refuse_changes(state.identity, identity, options.folder, "choose another folder");
  state.identity = identity;
  if (resumes) reconcile(folder, plan, options, state);
  if (!model.parameters) model.parameters = initial_weights(model.config, options.seed, frozen_token(model));
  Loop loop(std::move(backend), group, std::move(plan),
            {model, std::move(state), resumes ? folder.checkpoint() : Path()});
  model.parameters = nullptr;
  return TrainerCallbacks(options, host, folder, task, loop).run();
}

}  // namespace tolka::train
