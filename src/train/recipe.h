// The shapes of new models, and the settings that suit a model and a corpus.
#pragma once

#include "train/options.h"

namespace tolka::train {

struct Preset {
  const char* name;
  bool translates;
  int layers;
  int width;
  int heads;
  int hidden_width;
  int pieces;  // Of a translator's vocabulary.
  int length;
  Index batch_tokens;
  float learning_rate;
  Index warmup;
};

// The preset that the options name, or else one for a corpus of `size` pairs or tokens.
const Preset& preset_for(const Options& options, Index size);
// All but the sizes of the vocabularies.
model::Config config_of(const Preset& preset, int max_length);

struct Recipe {
  OptimizerSettings optimizer;
  Index batch_tokens = 0;
  int max_length = 0;
  float dropout = 0;
  float label_smoothing = 0;
  Index valid_every = 0;
  Index log_every = 0;
};

// `preset` is null when a model is fine-tuned. `labels` are those of one epoch.
Recipe make_recipe(const Options& options, const Preset* preset, int max_length, Index labels);

}  // namespace tolka::train
