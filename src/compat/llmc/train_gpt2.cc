#include "compat/llmc/train_gpt2.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "compat/llmc/evaluations.h"
#include "compat/llmc/run_files.h"
#include "formats/llmc/checkpoint.h"
#include "train/hellaswag_evaluation.h"
#include "train/signals.h"

namespace tolka::compat::llmc {
namespace {

constexpr const char* kHellaSwagFile = "dev/data/hellaswag/hellaswag_val.bin";
constexpr uint32_t kOrderSeed = 42;

void print(const std::string& text) {
  write_all(STDOUT_FILENO, text, "standard output");
}

// The same batch at every step.
class OneBatch : public corpus::Batches {
 public:
  explicit OneBatch(corpus::Batch batch) : batch_(std::move(batch)) {}

  std::optional<corpus::Batch> next() override { return batch_; }

 private:
  corpus::Batch batch_;
};

class Training : public train::Callbacks {
 public:
  explicit Training(Flags flags) : flags_(std::move(flags)), device_(flags_.load, flags_.spreading) {}

  int run() {
    if (device_.run_worker()) return 0;
    if (!flags_.notice.empty()) note(flags_.notice);
    std::unique_ptr<ops::Backend> backend = open_backend();
    make_folder();
    train::Start start = find_start(flags_);
    const model::Config config = start.model.config;
    require<OptionError>(flags_.length <= config.max_positions,
                         "-t is {}, but the model has only {} positions", flags_.length,
                         config.max_positions);
    if (flags_.length < config.max_positions)
      note(fmt::format("-t is {}, so the rest of the model's {} positions are not trained", flags_.length,
                       config.max_positions));
    train::TrainingPlan plan = plan_of(config);
    const Sampler sampler(flags_, config);
    start.model.rules.start = start.model.rules.end = sampler.end();
    plan_evaluations(config, sampler, plan);
    const Index values = formats::llmc::stored_values(config);
    token_flops_ =
        6 * static_cast<double>(values + Index{config.decoder.layers} * config.width * flags_.length);

    loop_.emplace(std::move(backend), device_.group(), std::move(plan), std::move(start));
    print_settings(config, values, loop_->traits(), loop_->plan().optimizer.steps);
    if (step() > 0) print(fmt::format("resuming after step {}\n", step()));
    open_log();
    if (loop_->run(*this).stopped) std::raise(train::caught_signal());
    print(fmt::format("total average iteration time: {:f} ms\n",
                      1000 * seconds_ / static_cast<double>(std::max<Index>(timed_steps_, 1))));
    return 0;
  }

  std::unique_ptr<ops::Backend> open_backend() override {
    return device_.open([this](const std::string& text) { note(text); });
  }

  // With no checkpoints there is nothing to wait for.
  bool wants_to_stop() override { return flags_.save_every > 0 && train::caught_signal() != 0; }
  void note(const std::string& text) override { std::fprintf(stderr, "tolka: %s\n", text.c_str()); }

  void stepped(const train::Step& last) override {
    const train::Update& update = last.update;
    if (update.outcome == train::Outcome::kNotFinite) {
      print("skipping update due to a loss or gradient that is not finite\n");
    } else if (update.outcome == train::Outcome::kOutlier) {
      const float limit = flags_.optimizer.loss_limit;
      const bool by_loss = limit > 0 && update.loss_score > limit;
      print(fmt::format("skipping update due to {} z-score of {:f}\n", by_loss ? "loss" : "grad",
                        by_loss ? update.loss_score : update.norm_score));
    }
    const double loss = last.totals.loss / static_cast<double>(last.totals.labels);
    const double rate = static_cast<double>(last.totals.labels) / last.seconds;
    const double peak = loop_->traits().peak_flops;
    print(
        fmt::format("step {:4}/{} | loss {:7.6f} ({:+.2f}z)| norm {:6.4f} ({:+.2f}z)| lr {:.2e} | {:.2f} ms "
                    "| {:.1f}% bf16 MFU | {:.0f} tok/s\n",
                    step(), loop_->plan().optimizer.steps, loss, update.loss_score, update.gradient_norm,
                    update.norm_score, update.learning_rate, 1000 * last.seconds,
                    peak > 0 ? 100 * token_flops_ * rate / peak : -100.0, smoothed(rate, last.seconds)));
    log(fmt::format("s:{} trl:{:.4f} lr:{:.6f} norm:{:.2f}\n", last.before.steps, loss, update.learning_rate,
                    update.gradient_norm));
  }

  train::Scores evaluate(size_t evaluation, decode::Scheduler& scheduler) override {
    evaluations_[evaluation](scheduler);
    return {};
  }

  void save(bool /*is_periodic*/) override {
    if (flags_.save_every == 0 || step() == 0) return;
    print(fmt::format("Writing checkpoint at step {}\n", step()));
    write_checkpoint(flags_, *loop_);
  }

 private:
  Index step() const { return loop_->state().step; }

  train::TrainingPlan plan_of(const model::Config& config) const {
    const bool overfits = flags_.overfits;
    const std::vector<corpus::Shard> shards = corpus::open_shards(
        overfits ? flags_.valid_pattern : flags_.train_pattern, config.decoder.vocabulary);
    const corpus::SampleRules rules{flags_.length, flags_.sequences,
                                    flags_.step_tokens / (flags_.sequences * flags_.length),
                                    overfits ? std::nullopt : std::optional(kOrderSeed)};
    train::TrainingPlan plan;
    plan.forward_backward.recompute = flags_.recompute;
    plan.optimizer = flags_.optimizer;
    plan.optimizer.steps = flags_.steps.value_or(corpus::count_tokens(shards) / flags_.step_tokens);
    require<OptionError>(
        flags_.steps || plan.optimizer.steps > 0,
        "there are {} tokens to train on, which is less than one step's {}; lower -d, or give -x",
        corpus::count_tokens(shards), flags_.step_tokens);
    plan.batches = [shards, rules, overfits](corpus::Position start) -> std::unique_ptr<corpus::Batches> {
      if (!overfits) return corpus::shard_batches(shards, rules, start);
      return std::make_unique<OneBatch>(corpus::shard_batches(shards, rules)->next().value());
    };
    plan.max_length = flags_.length;
    plan.most_pass_tokens = flags_.sequences * flags_.length;
    plan.limits = {{plan.optimizer.steps}};
    plan.save_every = train::Amount{flags_.save_every};
    return plan;
  }

  void plan_evaluations(const model::Config& config, const Sampler& sampler, train::TrainingPlan& plan) {
    if (flags_.valid_every > 0) {
      plan.evaluations.push_back({{flags_.valid_every}, /*at_start=*/true});
      evaluations_.emplace_back(
          [this, measure = ValidationLoss(flags_, config.decoder.vocabulary)](decode::Scheduler& scheduler) {
            const double loss = measure(scheduler);
            print(fmt::format("val loss {:f}\n", loss));
            log(fmt::format("s:{} tel:{:.4f}\n", step(), loss));
          });
    }
    if (flags_.hellaswag && !std::filesystem::exists(kHellaSwagFile)) {
      note(fmt::format("HellaSwag is skipped, as there is no {}", kHellaSwagFile));
    } else if (flags_.hellaswag) {
      train::HellaSwagEvaluation hellaswag(
          corpus::read_tokenized_hellaswag(kHellaSwagFile, config.decoder.vocabulary), config.max_positions);
      if (!hellaswag.remark().empty()) note(hellaswag.remark());
      plan.evaluations.push_back({{flags_.valid_every}});
      evaluations_.emplace_back([this, evaluation = std::move(hellaswag)](decode::Scheduler& scheduler) {
        const Index right = evaluation.count_right(scheduler);
        const double share = static_cast<double>(right) / static_cast<double>(evaluation.items());
        print(fmt::format("HellaSwag: {}/{} = {:f}\n", right, evaluation.items(), share));
        log(fmt::format("s:{} eval:{:.4f}\n", step(), share));
      });
    }
    if (flags_.sample_every > 0) {
      plan.evaluations.push_back({{flags_.sample_every}});
      evaluations_.emplace_back([sampler](decode::Scheduler& scheduler) {
        print("generating:\n---\n" + sampler(scheduler) + "\n---\n");
      });
    }
    plan.evaluation_limits = {1, 2 * std::max<Index>(sampler.length(), 64)};
  }

  void print_settings(const model::Config& config, Index values, const ops::BackendTraits& traits,
                      Index steps) const {
    const std::string rule = fmt::format("+{:-<26}+{:-<53}+\n", "", "");
    const auto row = [](const char* name, const auto& value) {
      return fmt::format("| {:<24} | {:<51} |\n", name, value);
    };
    print(rule + row("Parameter", "Value") + rule + flags_.table + rule + row("device", traits.description) +
          row("max_sequence_length T", config.max_positions) +
          row("vocab_size V", config.decoder.vocabulary) + row("num_layers L", config.decoder.layers) +
          row("num_heads NH", config.decoder.heads) + row("channels C", config.width) +
          row("num_parameters", values) + row("train_num_batches", steps) + rule);
  }

  void make_folder() const {
    std::error_code error;
    if (!flags_.folder.empty()) std::filesystem::create_directories(flags_.folder, error);
    require(!error, "cannot create {}: {}", flags_.folder.string(), error.message());
  }

  void open_log() {
    if (flags_.folder.empty()) return;
    const Path path = flags_.folder / "main.log";
    log_ = Descriptor(
        open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (flags_.resumes ? 0 : O_TRUNC), 0666));
    if (log_.get() < 0) fail("cannot write {}: {}", path.string(), system_message(errno));
  }

  void log(const std::string& line) const {
    if (log_.get() >= 0) write_all(log_.get(), line, "main.log");
  }

  // A moving average of the tokens a second, without the first step, which compiles the kernels.
  double smoothed(double rate, double seconds) {
    constexpr double kMemory = 0.95;
    if (++timed_steps_ == 0) return rate;
    seconds_ += seconds;
    mean_rate_ = kMemory * mean_rate_ + (1 - kMemory) * rate;
    return mean_rate_ / (1 - std::pow(kMemory, static_cast<double>(timed_steps_)));
  }

  Flags flags_;
  cli::TrainingDevice device_;
  std::vector<std::function<void(decode::Scheduler&)>> evaluations_;
  std::optional<train::Loop> loop_;
  Descriptor log_;
  double token_flops_ = 0;  // As llm.c counts them.
  Index timed_steps_ = -1;
  double seconds_ = 0;
  double mean_rate_ = 0;
};

}  // namespace

int run_train_gpt2(const std::vector<std::string>& arguments) {
  std::optional<Flags> flags = parse_flags(arguments);
  return flags ? Training(std::move(*flags)).run() : 0;
}

}  // namespace tolka::compat::llmc
