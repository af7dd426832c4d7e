#include "train/recipe.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "formats/marian/architecture.h"

namespace tolka::train {
namespace {

constexpr Preset kPresets[] = {{"tiny", 4, 4, 256, 4, 512, 8000, 256, 10240, 2e-3F, 1000},
                               {"base", 6, 6, 512, 8, 2048, 32000, 256, 24576, 7e-4F, 4000},
                               {"big", 6, 6, 1024, 16, 4096, 32000, 256, 49152, 5e-4F, 4000},
                               {"student-tiny", 4, 2, 192, 6, 384, 8000, 256, 10240, 2e-3F, 1000, true},
                               {"student-small", 6, 2, 256, 8, 1536, 32000, 256, 49152, 7e-4F, 4000, true},
                               {"student-base", 6, 2, 512, 8, 2048, 32000, 256, 49152, 7e-4F, 4000, true},
                               {"gpt2-tiny", 0, 4, 128, 2, 512, 0, 128, 2048, 2e-3F, 100},
                               {"gpt2", 0, 12, 768, 12, 3072, 0, 1024, 524288, 6e-4F, 700},
                               {"gpt2-medium", 0, 24, 1024, 16, 4096, 0, 1024, 524288, 3e-4F, 700},
                               {"gpt2-large", 0, 36, 1280, 20, 5120, 0, 1024, 524288, 2.5e-4F, 700},
                               {"gpt2-xl", 0, 48, 1600, 25, 6400, 0, 1024, 524288, 2e-4F, 700}};

constexpr Preset kFineTuning{"", 0, 0, 0, 0, 0, 0, 0, 8192, 1e-4F, 100};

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
  const int multiple = preset.is_student ? 64 : 8;
  for (const auto& [flag, width] :
       {std::pair("--width", preset.width), {"--hidden-width", preset.hidden_width}})
    require<OptionError>(width % multiple == 0, "{} is {}, but must be a multiple of {}", flag, width,
                         multiple);
  require<OptionError>(preset.width % (8 * preset.heads) == 0 && preset.width <= 128 * preset.heads,
                       "--heads is {}, but must divide the width, {}, into a multiple of 8 up to 128",
                       preset.heads, preset.width);
  return preset;
}

// A translator sees a small corpus a hundred times, behind heavy dropout, and validation ends a longer run. A
// language model sees its text once, unless that makes too few steps to learn anything.
Index default_steps(const Options& options, bool is_new, Index steps_in_epoch) {
  if (!is_new) return std::clamp<Index>(3 * steps_in_epoch, 100, 100'000);
  if (options.translates()) return std::clamp<Index>(round_up(100 * steps_in_epoch, 500), 2000, 200'000);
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
  if (preset.is_student) {
    config.activation = ops::Activation::kRelu;
    config.recurrent = config.sinusoids.reach_slowest = true;
    config.norm_epsilon = formats::marian::kNormEpsilon;
    config.alignment_layer = -1;
    config.alignment_heads = 1;
  }
  return config;
}

Recipe make_recipe(const Options& options, const std::optional<Preset>& preset, int max_length,
                   Index labels) {
  const bool is_new = preset.has_value();
  const bool translates = options.translates();
  const Preset& base = is_new ? *preset : kFineTuning;
  Recipe recipe;
  recipe.max_length = max_length;
  // A small corpus gets small batches, so that an epoch still has a few dozen steps.
  recipe.batch_tokens = options.batch_tokens.value_or(std::clamp<Index>(labels / 32, 512, base.batch_tokens));
  if (!translates) {
    require<OptionError>(!options.batch_tokens || *options.batch_tokens % max_length == 0,
                         "--batch-tokens is {}, but must be a multiple of the sequences' length, {}",
                         recipe.batch_tokens, max_length);
    recipe.batch_tokens = round_up(recipe.batch_tokens, max_length);
  }
  OptimizerSettings& optimizer = recipe.optimizer;
  const Index usual_steps = default_steps(options, is_new, ceil_div(labels, recipe.batch_tokens));
  optimizer.steps = options.steps.value_or(usual_steps);
  optimizer.learning_rate = options.learning_rate.value_or(base.learning_rate);
  optimizer.schedule = options.schedule.value_or(translates ? Schedule::kInverseSqrt : Schedule::kCosine);
  optimizer.warmup = options.warmup.value_or(std::min(base.warmup, optimizer.steps / 4));
  optimizer.final_fraction = options.final_fraction.value_or(0);
  require<OptionError>(!options.final_fraction || (optimizer.schedule != Schedule::kInverseSqrt &&
                                                   optimizer.schedule != Schedule::kConstant),
                       "--final-rate needs a schedule that ends: cosine, linear or constant-then-decay");
  optimizer.beta2 = translates ? 0.98F : 0.95F;
  optimizer.weight_decay = options.weight_decay.value_or(is_new ? (translates ? 0.05F : 0.1F) : 0);
  optimizer.clip = options.clip.value_or(1);
  // About the last twelfth of the run, since the inverse square root leaves the weights still moving.
  const float span = std::max(static_cast<float>(optimizer.steps) / 12, 1.0F);
  optimizer.rounding_bits = options.rounding_bits.value_or(0);
  // An average of rounded weights would lie between the steps.
  const bool averages = translates && !options.rounding_bits;
  optimizer.average_rate = options.average_rate.value_or(averages ? std::max(1 / span, 1e-4F) : 0);
  optimizer.loss_limit = optimizer.norm_limit = options.outlier_limit.value_or(0);

  const bool repeats_text = usual_steps * recipe.batch_tokens > 4 * labels;
  const float translator_dropout = is_new && labels < 10'000'000 ? 0.3F : 0.1F;
  recipe.dropout = options.dropout.value_or(translates ? translator_dropout : (repeats_text ? 0.1F : 0));
  recipe.label_smoothing = options.label_smoothing.value_or(translates ? 0.1F : 0);
  const Index interval = std::clamp<Index>(round_up(usual_steps / 10, 50), 50, translates ? 2000 : 250);
  recipe.valid_every = options.valid_every.value_or(translates && !options.has_valid_pairs() ? 0 : interval);
  recipe.log_every = options.log_every.value_or(translates && is_new ? 100 : 10);
  return recipe;
}

}  // namespace tolka::train
