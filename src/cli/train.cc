#include <csignal>

#include "api/directions.h"
#include "api/pair_columns.h"
#include "cli/commands.h"
#include "cli/document_flags.h"
#include "cli/example_formats.h"
#include "cli/judge.h"
#include "console/status.h"
#include "console/training_device.h"
#include "core/error.h"
#include "train/signals.h"
#include "train/trainer.h"

namespace tolka::cli {
namespace {

struct Arguments {
  train::Options options;
  std::string folder;
  std::string encoding;
  LoadOptions load;
  bool shards = false;
  bool quiet = false;
  bool stats = false;
};

void declare_data(const Command& command, train::Options& o) {
  command.add("--source", "FILE", o.pairs.source, "A translator's source lines");
  command.add("--target", "FILE", o.pairs.target, "Their translations");
  command.add(
      "--tsv", "FILE", o.pairs.tsv,
      "Both in one file, with a tab between, or for Whisper sound files and texts; - is standard input");
  command.add("--weights", "FILE", o.pairs.weights, "For each pair, a weight, or one for each target token");
  command.add("--valid-source", "FILE", o.valid_pairs.source, "The source lines to validate on");
  command.add("--valid-target", "FILE", o.valid_pairs.target, "Their translations");
  command.add("--valid-tsv", "FILE", o.valid_pairs.tsv, "Both in one file");
  command.add("--from", "CODE", o.from, "The source language, such as en");
  command.add("--to", "CODE", o.to, "The target language; chooses the tag or task prefix of --from-model");
  command.add("--prompt", "TEXT", o.prompt, "How a language model is asked to translate, as in translate");
  command.add("--alignments", "FILE", o.pairs.links,
              "For each pair, links such as 0-0 1-2 to guide attention");
  command.add("--alignment-weight", "X", o.alignment_weight, "Of those links in the loss (default: 0.1)");
  command.add("--vocabulary", "FILE", o.vocabulary,
              "A new translator's SentencePiece model (default: learn one)");
  command.add("--vocabulary-size", "N", o.vocabulary_size, "The pieces of a new translator's vocabulary");
  command.add("--text", "FILE", o.text.paths, "A language model's text or JSON Lines");
  command.add("--tokens", "GLOB", o.shards, "Or its token shards");
  command.add("--valid-text", "FILE", o.valid_text.paths,
              "The text to validate on (default: the data's last 2%)");
  command.add("--valid-tokens", "GLOB", o.valid_shards, "Or the token shards to validate on");
  command.add("--chat", "FILE", o.chats, "Or JSON Lines of messages, whose answers it learns");
  command.add("--valid-chat", "FILE", o.valid_chats, "The chats to validate on");
  add_document_flags(command, o.text);
  command.add("--hellaswag", "FILE", o.hellaswag, "HellaSwag's items, to be scored in validation");
  command.add("--tokenizer", "MODEL", o.tokenizer,
              "Whose tokenizer a new language model takes (default: GPT-2's)");
}

void declare_recipe(const Command& command, train::Options& o) {
  using train::Schedule;
  command.add("--preset", "NAME", o.preset,
              "tiny, base, big, student, student-{tiny,small,base}; gpt2, gpt2-{tiny,medium,large,xl}, "
              "qwen3-{tiny,small,medium,large}");
  command.add("--width", "N", o.width, "In place of the preset's");
  command.add("--hidden-width", "N", o.hidden_width, "Likewise, of the feed-forward networks");
  command.add("--heads", "N", o.heads, "Likewise (default: as wide as the preset's)");
  command.add("--encoder-layers", "N", o.encoder_layers, "Likewise");
  command.add("--decoder-layers", "N", o.decoder_layers, "Likewise");
  command.add("--from-model", "MODEL", o.from_model, "A model to fine-tune");
  command.add("--lora", "RANK", o.lora_rank,
              "Freeze that model, and train an adapter of this rank, such as 16");
  command.add_choice<train::OptimizerKind>(
      "--optimizer", o.optimizer,
      {{"adamw", train::OptimizerKind::kAdamW}, {"muon", train::OptimizerKind::kMuon}},
      "muon is for the layers' matrices, with AdamW for the rest (default: the preset's, or adamw)");
  command.add("--steps", "N", o.steps, "The number of updates");
  command.add("--batch-tokens", "N", o.batch_tokens, "The target tokens of an update");
  command.add("--pass-tokens", "N", o.pass_tokens,
              "The tokens that are in memory at once (default: what fits)");
  command.add("--max-length", "N", o.max_length,
              "The most tokens in a sentence, or those in a language model's sequence");
  command.add("--learning-rate", "X", o.learning_rate, "At its peak");
  command.add_choice<Schedule>("--schedule", o.schedule,
                               {{"inverse-sqrt", Schedule::kInverseSqrt},
                                {"cosine", Schedule::kCosine},
                                {"linear", Schedule::kLinear},
                                {"constant-then-decay", Schedule::kConstantThenDecay},
                                {"constant", Schedule::kConstant}},
                               "How the rate falls after the warm-up");
  command.add("--warmup", "N", o.warmup, "The steps over which the rate rises");
  command.add("--final-rate", "X", o.final_fraction, "The last rate, as a share of the peak (default: 0)");
  command.add("--weight-decay", "X", o.weight_decay, "Of matrices and embeddings");
  command.add("--clip", "X", o.clip, "The gradient's greatest norm; 0 for none (default: 1)");
  command.add("--dropout", "P", o.dropout, "Of the embeddings and of each sublayer's output");
  command.add("--label-smoothing", "P", o.label_smoothing,
              "The share of each label that is spread over all tokens");
  command.add("--average", "X", o.average_rate,
              "Keep a moving average of the weights, at this rate; 0 for none");
  command.add("--skip-outliers", "Z", o.outlier_limit,
              "Skip a step whose loss or gradient is Z deviations above the recent mean");
  command.add("--quantize-bits", "N", o.rounding_bits,
              "Round the matrices after each step; 8 prepares for int8");
  command.add_switch("--recompute", o.recompute, "Save memory by computing norms and activations twice");
  command.add("--seed", "N", o.seed, "Chooses the first weights, the data's order and dropout (default: 1)");
}

void declare(const Command& command, Arguments& arguments) {
  train::Options& o = arguments.options;
  command.add("-o,--output", "DIR", arguments.folder, "For the model, the checkpoint and the metrics")
      .required();
  declare_data(command, o);
  command.add("--encoding", "NAME", arguments.encoding,
              "The data's encoding, if neither UTF-8 nor marked by a BOM");
  declare_recipe(command, o);
  command.add("--valid-every", "N", o.valid_every, "Steps between validations; 0 for none");
  command.add(
      "--valid-metric", "NAME", o.metric,
      "What chooses the best model: loss, wer, or any --metric of evaluate (default: bleu for a translator)");
  command.add("--patience", "N", o.patience,
              "Stop after N validations with no gain; 0 for never (default: 10)");
  command.add("--save-every", "N", o.save_every, "Steps between checkpoints (default: ten minutes' worth)");
  command.add("--log-every", "N", o.log_every, "Steps between reports");
  command.add_device(arguments.load,
                     "auto is float32 on a CPU, bfloat16 on a GPU, and before Ampere float16 (float32 for "
                     "T5); fp8 is faster from Ada on");
  command.add_switch("--shard", arguments.shards,
                     "On several devices, let each keep only its part of the optimizer's state");
  command.add_switch("-q,--quiet", arguments.quiet, "Show no notes and no progress");
  command.add_switch("--stats", arguments.stats,
                     "End standard error with a line of JSON: tokens and seconds");
}

class Terminal : public train::Host {
 public:
  Terminal(const Arguments& arguments, TrainingDevice& device)
      : status(arguments.quiet), device_(device), load_(arguments.load) {
    status.follow_downloads(load_);
  }

  std::unique_ptr<ops::Backend> open_backend(bool avoids_float16) override {
    return device_.open([this](const std::string& text) { note(text); }, avoids_float16);
  }

  corpus::PairFormat pair_format(const formats::StoredModel& model, const train::Options& options) override {
    const api::Direction direction = api::Directions(model).find(options.from, options.to);
    if (direction.needs_tag) {
      status.say(
          "tolka: warning: this model translates into several languages; without --to, each source line must "
          "start with its tag");
    }
    if (!model.config.has_encoder()) return prompted_format(model, direction, options);
    require<OptionError>(options.prompt.empty(), "only a language model takes a prompt");
    return framed_format(model, direction);
  }

  corpus::ChatFormat chat_format(const formats::StoredModel& model, const train::Options& options) override {
    return cli::chat_format(model, options);
  }

  corpus::SpeechFormat speech_format(const formats::StoredModel& model,
                                     const train::Options& options) override {
    return cli::speech_format(model, options);
  }

  train::Judge judge(const train::Options& options, const std::string& language,
                     const std::vector<std::string>& sources,
                     const std::vector<std::string>& references) override {
    return make_judge(options.metric, load_, language, sources, references);
  }

  std::optional<std::pair<size_t, size_t>> pair_columns(const std::vector<std::string>& row,
                                                        const std::string& from,
                                                        const std::string& to) override {
    return api::pair_columns(row, from, to);
  }

  void note(const std::string& text) override { status.note(text); }
  hub::Progress on_download() override { return status.on_download(); }
  void progress(std::optional<double> fraction, const std::function<std::string()>& text) override {
    if (status.wants_progress()) status.progress(fraction, text());
  }

  bool wants_to_stop() override {
    if (!first_step) first_step = Clock::now();
    return train::caught_signal() != 0;
  }

  Status status;
  std::optional<Clock::time_point> first_step;

 private:
  TrainingDevice& device_;
  LoadOptions load_;
};

train::Options options_of(const Arguments& arguments) {
  train::Options options = arguments.options;
  options.folder = arguments.folder;
  options.metric = validation_metric(options.metric);
  options.threads = arguments.load.threads;
  options.pairs.encoding = options.valid_pairs.encoding = options.text.encoding =
      options.valid_text.encoding = arguments.encoding;
  options.valid_text.field = options.text.field;
  options.valid_text.format = options.text.format;
  return options;
}

void check(const Arguments& arguments) {
  train::check_options(options_of(arguments));
  check_training_device(arguments.load);
}

void run(const Arguments& arguments) {
  const Clock::time_point started = Clock::now();
  const train::Options options = options_of(arguments);
  TrainingDevice device(arguments.load, {{options.folder}, arguments.shards});
  if (device.run_worker()) return;
  Terminal terminal(arguments, device);
  const train::Summary summary = train::train(options, terminal, device.group());
  if (arguments.stats) {
    const std::chrono::duration<double> loading = terminal.first_step.value_or(Clock::now()) - started;
    terminal.status.say(fmt::format(R"({{"step":{},"output_tokens":{},"seconds":{},"load_seconds":{}}})",
                                    summary.step, summary.labels, summary.seconds, loading.count()));
  }
  // Shells and schedulers tell from this that the work is unfinished.
  if (summary.stopped) std::raise(train::caught_signal());
}

}  // namespace

void add_train(Program& program) {
  program.add("train", "Train or fine-tune a translator, a language model or Whisper", declare, run, check);
}

}  // namespace tolka::cli
