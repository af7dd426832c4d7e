#include "train/recipe.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "formats/marian/architecture.h"

namespace tolka::train {
namespace {

constexpr Preset kPresets[] = {
    {"tiny",
     Form::kClassic,
     4,
     4,
     256,
     4,
     512,
     8000,
     256,
     10240,
     {2e-3F, 1000},
     Pace{8e-3F, 200, 20, 0.2F, 0.2F}},
    {"base", Form::kClassic, 6, 6, 512, 8, 2048, 32000, 256, 24576, {7e-4F, 4000}},
    {"big", Form::kClassic, 6, 6, 1024, 16, 4096, 32000, 256, 49152, {5e-4F, 4000}},
    {"student-tiny", Form::kStudent, 4, 2, 192, 6, 384, 8000, 256, 10240, {2e-3F, 1000}},
    {"student-small", Form::kStudent, 6, 2, 256, 8, 1536, 32000, 256, 49152, {7e-4F, 4000}},
    {"student-base", Form::kStudent, 6, 2, 512, 8, 2048, 32000, 256, 49152, {7e-4F, 4000}},
    {"gpt2-tiny", Form::kClassic, 0, 4, 128, 2, 512, 0, 128, 2048, {2e-3F, 100}},
    {"gpt2", Form::kClassic, 0, 12, 768, 12, 3072, 0, 1024, 524288, {6e-4F, 700}},
    {"gpt2-medium", Form::kClassic, 0, 24, 1024, 16, 4096, 0, 1024, 524288, {3e-4F, 700}},
    {"gpt2-large", Form::kClassic, 0, 36, 1280, 20, 5120, 0, 1024, 524288, {2.5e-4F, 700}},
    {"gpt2-xl", Form::kClassic, 0, 48, 1600, 25, 6400, 0, 1024, 524288, {2e-4F, 700}},
    {"qwen3-tiny", Form::kQwen3, 0, 4, 128, 2, 352, 0, 128, 2048, {4e-3F, 20}, Pace{8e-3F, 20}},
    {"qwen3-small", Form::kQwen3, 0, 12, 768, 12, 2048, 0, 1024, 524288, {1.5e-3F, 250}, Pace{3e-3F, 100}},
    {"qwen3-medium", Form::kQwen3, 0, 24, 1024, 16, 2752, 0, 1024, 524288, {1e-3F, 250}, Pace{2e-3F, 100}},
    {"qwen3-large", Form::kQwen3, 0, 36, 1280, 20, 3392, 0, 1024, 524288, {8e-4F, 250}, Pace{1.5e-3F, 100}}};

// Wider models take lower rates. Whisper's follow its authors' advice, which is a fortieth of their own.
Pace tuning_pace(const model::Config& config) {
  const auto width = static_cast<float>(config.width);
  const float narrowness = std::min(1024 / width, 1.0F);
  if (const auto rank = static_cast<float>(config.lora.rank); rank > 0)
    return {1e-3F * narrowness * std::sqrt(16 / std::max(rank, 16.0F)), 100};
  return {config.mel_bins > 0 ? 3.75e-5F * std::min(384 / width, 1.0F) : 1e-4F * std::pow(narrowness, 1.5F),
          100};
}

// A small corpus gets small batches, so that an epoch still has a few dozen steps.
Index usual_batch_tokens(const std::optional<Preset>& preset, const model::Config& config, CorpusSize size) {
  if (config.mel_bins > 0)
    return ceil_div(size.labels, size.examples) * std::clamp<Index>(size.examples / 64, 4, 32);
  return std::clamp<Index>(size.labels / 32, 512, preset ? preset->batch_tokens : 8192);
}

std::string name_of_preset(const Options& options, Index size) {
  if (options.preset == "student" && options.translates())
    return size < 500'000 ? "student-tiny" : "student-small";
  if (!options.preset.empty()) return options.preset;
  if (!options.translates()) return size < 50'000'000 ? "gpt2-tiny" : "gpt2";
  if (size < 200'000) return "tiny";
  return size < 20'000'000 ? "base" : "big";
}

Preset reshaped(Preset preset, const Options& options) {
  preset.encoder_layers = options.encoder_layers.value_or(preset.encoder_layers);
  preset.decoder_layers = options.decoder_layers.value_or(preset.decoder_layers);
  preset.hidden_width = options.hidden_width.value_or(preset.hidden_width);
  const int head_size = preset.width / preset.heads;
  preset.width = options.width.value_or(preset.width);
  preset.heads = options.heads.value_or(std::max(preset.width / head_size, 1));
  // Firefox's integer GEMMs need the larger multiple.
  const int multiple = preset.form == Form::kStudent ? 64 : 8;
  for (const auto& [flag, width] :
       {std::pair("--width", preset.width), {"--hidden-width", preset.hidden_width}})
    require<OptionError>(width % multiple == 0, "{} is {}, but must be a multiple of {}", flag, width,
                         multiple);
  require<OptionError>(preset.width % (8 * preset.heads) == 0 && preset.width <= 128 * preset.heads,
                       "--heads is {}, but must divide the width, {}, into a multiple of 8 up to 128",
                       preset.heads, preset.width);
  return preset;
}

// A translator sees a small corpus dozens of times, behind heavy dropout, and validation ends a longer run. A
// language model sees its text once, unless that makes too few steps to learn anything.
Index default_steps(const model::Config& config, bool is_new, Index epochs, Index steps_in_epoch) {
  // An epoch has each clip twice.
  if (!is_new) return std::clamp<Index>((config.mel_bins > 0 ? 2 : 3) * steps_in_epoch, 100, 100'000);
  if (config.has_encoder())
    return std::clamp<Index>(round_up(epochs * steps_in_epoch, 500), std::max<Index>(20 * epochs, 1000),
                             200'000);
  return std::max<Index>(steps_in_epoch, 1000);
}

}  // namespace

Preset preset_for(const Options& options, Index size) {
  const std::string name = name_of_preset(options, size);
  std::string names;
  for (const Preset& preset : kPresets) {
    if (preset.translates() != options.translates()) continue;
    if (preset.name == name) return reshaped(preset, options);
    names += (names.empty() ? "" : ", ") + std::string(preset.name);
  }
  fail<OptionError>("the preset is '{}', but for a {} it must be one of {}", printable(name),
                    options.translates() ? "translator" : "language model", names);
}

model::Config config_of(const Preset& preset, int max_length) {
  model::Config config;
  config.width = preset.width;
  config.decoder = {preset.decoder_layers,       preset.heads,        preset.heads,
                    preset.width / preset.heads, preset.hidden_width, 0};
  config.max_positions = std::max(preset.length, max_length);
  if (preset.translates()) {
    config.encoder = config.decoder;
    config.encoder.layers = preset.encoder_layers;
    config.activation = preset.width < 512 ? ops::Activation::kSwish : ops::Activation::kRelu;
    config.embedding_scale = std::sqrt(static_cast<float>(preset.width));
    config.output_bias = true;
  } else {
    config.norm_place = model::NormPlace::kBeforeSublayer;
    config.activation = ops::Activation::kGeluTanh;
    config.positions = model::Positions::kLearned;
  }
  if (preset.form == Form::kQwen3) {
    config.norm = ops::NormKind::kRms;
    config.norm_epsilon = 1e-6F;
    config.activation = ops::Activation::kSwish;
    config.positions = model::Positions::kRope;
    config.gated = config.head_norms = true;
    config.biases = false;
  }
  if (preset.form == Form::kStudent) {
    config.activation = ops::Activation::kRelu;
    config.recurrent = config.sinusoids.reach_slowest = true;
    config.norm_epsilon = formats::marian::kNormEpsilon;
    config.alignment_layer = -1;
    config.alignment_heads = 1;
  }
  return config;
}

Recipe make_recipe(const Options& options, const std::optional<Preset>& preset, const model::Config& config,
                   int max_length, CorpusSize size) {
  const bool is_new = preset.has_value();
  const bool translates = config.has_encoder() && config.mel_bins == 0;
  const bool reads_windows = !options.translates() && options.chats.empty();
  const Index labels = size.labels;
  Recipe recipe;
  recipe.uses_muon = options.optimizer ? options.optimizer == OptimizerKind::kMuon : is_new && preset->muon;
  const Pace base = !is_new            ? tuning_pace(config)
                    : recipe.uses_muon ? preset->muon.value_or(preset->adamw)
                                       : preset->adamw;
  recipe.max_length = max_length;
  recipe.batch_tokens = options.batch_tokens.value_or(usual_batch_tokens(preset, config, size));
  if (reads_windows) {
    require<OptionError>(!options.batch_tokens || *options.batch_tokens % max_length == 0,
                         "--batch-tokens is {}, but must be a multiple of the sequences' length, {}",
                         recipe.batch_tokens, max_length);
    recipe.batch_tokens = round_up(recipe.batch_tokens, max_length);
  }
  OptimizerSettings& optimizer = recipe.optimizer;
  const Index usual_steps = default_steps(config, is_new, base.epochs, ceil_div(labels, recipe.batch_tokens));
  optimizer.steps = options.steps.value_or(usual_steps);
  optimizer.learning_rate = options.learning_rate.value_or(base.learning_rate);
  const Schedule falling = is_new && preset->form == Form::kQwen3 ? Schedule::kLinear : Schedule::kCosine;
  optimizer.schedule = options.schedule.value_or(translates ? Schedule::kInverseSqrt : falling);
  optimizer.warmup = options.warmup.value_or(std::min(base.warmup, optimizer.steps / 4));
  optimizer.final_fraction = options.final_fraction.value_or(0);
  require<OptionError>(!options.final_fraction || (optimizer.schedule != Schedule::kInverseSqrt &&
                                                   optimizer.schedule != Schedule::kConstant),
                       "--final-rate needs a schedule that ends: cosine, linear or constant-then-decay");
  optimizer.beta2 = translates ? 0.98F : 0.95F;
  optimizer.weight_decay =
      options.weight_decay.value_or(is_new ? (translates ? base.weight_decay : 0.1F) : 0);
  optimizer.clip = options.clip.value_or(1);
  // About the last twelfth of the run, since the inverse square root leaves the weights still moving.
  const float span = std::max(static_cast<float>(optimizer.steps) / 12, 1.0F);
  optimizer.rounding_bits = options.rounding_bits.value_or(0);
  // An average of rounded weights would lie between the steps.
  const bool averages = translates && !options.rounding_bits;
  optimizer.average_rate = options.average_rate.value_or(averages ? std::max(1 / span, 1e-4F) : 0);
  optimizer.loss_limit = optimizer.norm_limit = options.outlier_limit.value_or(0);

  const bool repeats_text = reads_windows && usual_steps * recipe.batch_tokens > 4 * labels;
  const float translator_dropout = is_new && labels < 10'000'000 ? base.dropout : 0.1F;
  recipe.dropout = options.dropout.value_or(translates ? translator_dropout : (repeats_text ? 0.1F : 0));
  recipe.label_smoothing = options.label_smoothing.value_or(translates ? 0.1F : 0);
  const Index interval = std::clamp<Index>(round_up(usual_steps / 10, 50), translates && is_new ? 250 : 50,
                                           translates ? 2000 : 250);
  const bool validates = reads_windows || options.has_valid_pairs() || !options.valid_chats.empty();
  recipe.valid_every = options.valid_every.value_or(validates ? interval : 0);
  recipe.log_every = options.log_every.value_or(translates && is_new ? 100 : 10);
  return recipe;
}

}  // namespace tolka::train
