#include "compat/marian/commands.h"

#include <algorithm>
#include <utility>

#include "compat/marian/device.h"
#include "compat/marian/parser.h"
#include "compat/marian/train_data.h"
#include "compat/marian/train_files.h"
#include "compat/marian/train_lines.h"
#include "compat/marian/train_plan.h"
#include "compat/marian/train_validation.h"
#include "compat/marian/train_words.h"
#include "console/training_device.h"
#include "core/ascii.h"
#include "train/signals.h"

namespace tolka::compat::marian {
namespace {

constexpr const char* kScriptKey = "valid-script-path";

// Marian always shards its optimizer.
cli::Spreading spreading_of(const Settings& settings) {
  return {{std::filesystem::absolute(settings.text("model")).parent_path()},
          /*shards=*/true,
          !settings.flag("no-nccl")};
}

class Training : public train::Callbacks {
 public:
  Training(Settings& settings, Log& log)
      : settings_(settings),
        log_(log),
        device_(usable_device_options(settings, log), spreading_of(settings)),
        lines_(settings),
        saves_on_signal_(
            choice<bool>(settings, "sigterm", {{"save-and-exit", true}, {"exit-immediately", false}})) {}

  int run() {
    if (device_.run_worker()) return 0;
    if (device_.ranks() > 1 && !settings_.flag("sync-sgd"))
      note("Several devices always train as under --sync-sgd");
    train::TrainingPlan plan = plan_of(settings_);
    std::unique_ptr<ops::Backend> backend = open_backend();
    provide_vocabularies(settings_, log_);
    train::Start start = find_start(settings_, log_, plan.forward_backward.seed);
    plan.forward_backward.decays_vectors = true;
    plan.forward_backward.holds_norm_biases =
        start.model.config.norm == ops::NormKind::kRms;  // Marian's have none.
    if (const auto files = validation_files(settings_))
      validator_.emplace(settings_, *files, start.model, log_, plan);
    encoder_ = plan_batches(settings_, start.model, backend->available_bytes(), device_.ranks(), log_, plan);
    epoch_ = start.state.position.epoch + 1;
    loop_.emplace(std::move(backend), device_.group(), std::move(plan), std::move(start));
    log_.info(fmt::format("[training] On {}, with the seed {}", loop_->traits().description,
                          loop_->plan().forward_backward.seed));
    log_.info("Training started");
    lines_.begin();
    const bool stopped = loop_->run(*this).stopped;
    log_.info(stopped ? "Training interrupted (via signal)." : "Training finished");
    return stopped ? 128 + train::caught_signal() : 0;
  }

  std::unique_ptr<ops::Backend> open_backend() override {
    return device_.open([this](const std::string& text) { note(text); });
  }

  bool wants_to_stop() override { return saves_on_signal_ && train::caught_signal() != 0; }
  void note(const std::string& text) override { log_.warn("[tolka] " + text); }

  void stepped(const train::Step& step) override {
    epoch_ = step.position.epoch + 1;
    if (const std::string line = lines_.add(step, *loop_); !line.empty()) log_.info(line);
    if (loop_->state().position.epoch != step.position.epoch) {
      log_.info(fmt::format("Seen {} samples", step.position.example + step.examples));
      log_.info(fmt::format("Starting data epoch {0} in logical epoch {0}", epoch_ + 1));
    }
    if (encoder_->stray_links() > 0 && !std::exchange(has_told_of_links_, true))
      note(
          "Some links lie beyond the ends of their pairs, and are left out; positions count subwords, from "
          "0");
  }

  train::Scores evaluate(size_t /*evaluation*/, decode::Scheduler& scheduler) override {
    return (*validator_)(scheduler, *loop_, epoch_);
  }

  void judged(const train::Scores& scores) override {
    const train::RunState& state = loop_->state();
    for (size_t i = 0; i < state.standings.size(); ++i) {
      const std::string& metric = loop_->plan().criteria[i].name;
      if (state.standings[i].stalls == 0 && settings_.flag("keep-best"))
        write_model(settings_, fmt::format("{}.best-{}.npz", settings_.text("model"), metric),
                    loop_->judged_model(), log_);
      log_.valid(validation_line(epoch_, state.step, metric, scores.at(metric), state.standings[i]));
    }
  }

  void save(bool is_periodic) override { write_run(settings_, *loop_, is_periodic, log_); }

 private:
  Settings& settings_;
  Log& log_;
  cli::TrainingDevice device_;
  CostLines lines_;
  bool saves_on_signal_;
  std::optional<Validator> validator_;
  std::shared_ptr<const corpus::PairEncoder> encoder_;
  std::optional<train::Loop> loop_;
  Index epoch_ = 1;  // Of the latest update.
  bool has_told_of_links_ = false;
};

}  // namespace

int run_training(const std::vector<std::string>& arguments) {
  const OptionTable table = training_options();
  std::vector<std::string> words = arguments;
  // With no config of the user's, a run takes up the options that it saved.
  const auto names_config = [](const std::string& word) {
    return starts_with(word, "-c") || starts_with(word, "--config");
  };
  bool may_run_script = true;
  if (std::none_of(words.begin(), words.end(), names_config)) {
    const std::optional<Settings> flags = parse_settings("marian", table, words);
    if (!flags) return 0;
    const std::string saved = flags->text("model") + ".yml";
    if (!flags->flag("no-reload") && std::filesystem::exists(saved))
      words.insert(words.end(), {"--config", saved});
    may_run_script = flags->given(kScriptKey);
  }
  return run_program("marian", table, words, [&](Settings& settings, Log& log) {
    // That file may have come with someone else's model.
    if (!may_run_script && !settings.text(kScriptKey).empty())
      settings.refuse(kScriptKey,
                      "a file that you did not name may not start a program; give that file as --config");
    return Training(settings, log).run();
  });
}

}  // namespace tolka::compat::marian
