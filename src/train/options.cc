#include "train/options.h"

#include <algorithm>

#include "core/error.h"
#include "core/ranges.h"
#include "formats/hf/adapter.h"
#include "formats/size_limits.h"
#include "train/recipe.h"

namespace tolka::train {
namespace {

constexpr Index kMaxSteps = Index{1} << 40;
constexpr Index kMaxBatchTokens = Index{1} << 26;

void refuse_given(const char* reason, std::initializer_list<std::pair<const char*, bool>> flags) {
  for (const auto& [flag, given] : flags) require<OptionError>(!given, "{} {}", flag, reason);
}

void check_pairs(const corpus::ParallelFiles& files, const char* prefix) {
  require<OptionError>(files.tsv.empty() ? !files.source.empty() && !files.target.empty()
                                         : (files.source + files.target).empty(),
                       "give either both {0}source and {0}target, or {0}tsv", prefix);
}

void check_data(const Options& o) {
  const bool has_text = !o.text.paths.empty();
  const bool has_chats = !o.chats.empty();
  require<OptionError>(
      (o.translates() ? 1 : 0) + (has_text ? 1 : 0) + (o.shards.empty() ? 0 : 1) + (has_chats ? 1 : 0) == 1,
      "give one kind of data: --source and --target, or --tsv, for a translator; --text, --tokens or "
      "--chat for a language model");
  const bool has_valid_text = !o.valid_text.paths.empty();
  refuse_given("needs --chat", {{"--valid-chat", !o.valid_chats.empty() && !has_chats}});
  if (has_chats) {
    refuse_given("needs --from-model, whose template it follows", {{"--chat", o.from_model.empty()}});
    refuse_given("cannot go with --chat", {{"--valid-text", has_valid_text},
                                           {"--valid-tokens", !o.valid_shards.empty()},
                                           {"--hellaswag", !o.hellaswag.empty()},
                                           {"--field", !o.text.field.empty()},
                                           {"--format", o.text.format != corpus::DocumentFormat::kAuto}});
    refuse_given("needs --valid-chat", {{"--valid-every", o.valid_chats.empty() && o.valid_every > 0}});
  }
  if (o.translates()) {
    check_pairs(o.pairs, "--");
    if (o.has_valid_pairs()) check_pairs(o.valid_pairs, "--valid-");
    refuse_given("is for language models", {{"--valid-text", has_valid_text},
                                            {"--valid-tokens", !o.valid_shards.empty()},
                                            {"--hellaswag", !o.hellaswag.empty()},
                                            {"--tokenizer", !o.tokenizer.empty()},
                                            {"--field", !o.text.field.empty()},
                                            {"--format", o.text.format != corpus::DocumentFormat::kAuto}});
    refuse_given("needs a validation set", {{"--valid-every", !o.has_valid_pairs() && o.valid_every > 0},
                                            {"--valid-metric", !o.has_valid_pairs() && !o.metric.empty()}});
    refuse_given("needs --from-model", {{"--prompt", !o.prompt.empty() && o.from_model.empty()}});
    refuse_given("needs --alignments", {{"--alignment-weight", o.alignment_weight && o.pairs.links.empty()}});
    refuse_given("needs --vocabulary or --from-model, whose pieces its links count",
                 {{"--alignments", !o.pairs.links.empty() && (o.vocabulary + o.from_model).empty()}});
    refuse_given("cannot go with --vocabulary",
                 {{"--vocabulary-size", o.vocabulary_size && !o.vocabulary.empty()}});
  } else {
    refuse_given("is for translators",
                 {{"a validation set of pairs", o.has_valid_pairs()},
                  {"--weights", !o.pairs.weights.empty()},
                  {"--alignments", !o.pairs.links.empty()},
                  {"--alignment-weight", o.alignment_weight.has_value()},
                  {"--vocabulary", !o.vocabulary.empty()},
                  {"--encoder-layers", o.encoder_layers.has_value()},
                  {"--from", !o.from.empty()},
                  {"--to", !o.to.empty()},
                  {"--prompt", !o.prompt.empty()},
                  {"--vocabulary-size", o.vocabulary_size.has_value()},
                  {"any --valid-metric but loss", !o.metric.empty() && o.metric != "loss"}});
    refuse_given("cannot go with --valid-tokens",
                 {{"--valid-text", has_valid_text && !o.valid_shards.empty()}});
  }
  std::vector<std::string> inputs{o.pairs.source,    o.pairs.target,       o.pairs.tsv,
                                  o.pairs.weights,   o.valid_pairs.source, o.valid_pairs.target,
                                  o.valid_pairs.tsv, o.hellaswag,          o.pairs.links,
                                  o.chats,           o.valid_chats};
  for (const auto* files : {&o.text, &o.valid_text})
    inputs.insert(inputs.end(), files->paths.begin(), files->paths.end());
  require<OptionError>(std::count(inputs.begin(), inputs.end(), "-") <= 1,
                       "only one input can be standard input");
}

}  // namespace

void check_options(const Options& o) {
  check_data(o);
  if (!o.from_model.empty()) {
    refuse_given("cannot go with --from-model, which brings its own",
                 {{"--preset", !o.preset.empty()},
                  {"--tokenizer", !o.tokenizer.empty()},
                  {"--vocabulary", !o.vocabulary.empty()},
                  {"--vocabulary-size", o.vocabulary_size.has_value()}});
  }
  for (const auto& [flag, value, most] : {std::tuple("--width", o.width, formats::kMaxWidth),
                                          {"--hidden-width", o.hidden_width, formats::kMaxWidth},
                                          {"--heads", o.heads, formats::kMaxWidth},
                                          {"--encoder-layers", o.encoder_layers, formats::kMaxLayers},
                                          {"--decoder-layers", o.decoder_layers, formats::kMaxLayers}}) {
    check_range(flag, value, 1, most);
    refuse_given("cannot go with --from-model, which brings its own",
                 {{flag, value && !o.from_model.empty()}});
  }
  check_range("--lora", o.lora_rank, 1, formats::hf::kMaxLoraRank);
  if (o.lora_rank) {
    refuse_given("needs --from-model", {{"--lora", o.from_model.empty()}});
    refuse_given("cannot go with --lora", {{"--quantize-bits", o.rounding_bits.has_value()},
                                           {"--alignments", !o.pairs.links.empty()},
                                           {"--optimizer muon", o.optimizer == OptimizerKind::kMuon}});
  }
  check_range("--quantize-bits", o.rounding_bits, 2, 8);
  check_range("--alignment-weight", o.alignment_weight, 0.0F, 1e3F);
  for (const auto& [flag, value] : {std::pair("--steps", o.steps),
                                    {"--warmup", o.warmup},
                                    {"--valid-every", o.valid_every},
                                    {"--patience", o.patience},
                                    {"--save-every", o.save_every},
                                    {"--seed", o.seed}}) {
    check_range(flag, value, Index{0}, kMaxSteps);
  }
  check_range("--log-every", o.log_every, Index{1}, kMaxSteps);
  check_range("--batch-tokens", o.batch_tokens, Index{1}, kMaxBatchTokens);
  check_range("--pass-tokens", o.pass_tokens, Index{1}, Index{1} << 20);
  check_range("--max-length", o.max_length, 2, formats::kMaxPositions);
  check_range("--vocabulary-size", o.vocabulary_size, 16, 1 << 20);
  for (const auto& [flag, value] : {std::pair("--learning-rate", o.learning_rate),
                                    {"--final-rate", o.final_fraction},
                                    {"--weight-decay", o.weight_decay},
                                    {"--average", o.average_rate}}) {
    check_range(flag, value, 0.0F, 1.0F);
  }
  check_range("--dropout", o.dropout, 0.0F, 0.9F);
  check_range("--label-smoothing", o.label_smoothing, 0.0F, 0.9F);
  check_range("--clip", o.clip, 0.0F, 1e9F);
  check_range("--skip-outliers", o.outlier_limit, 0.0F, 1e9F);
  if (o.from_model.empty()) preset_for(o, 0);
}

}  // namespace tolka::train
