// The shapes of new models, and the settings that suit a model and a corpus.
#pragma once

#include "train/options.h"

namespace tolka::train {

struct Preset {
  const char* name;
  int encoder_layers;  // 0 in a language model.
  int decoder_layers;
  int width;
  int heads;
  int hidden_width;
  int pieces;  // Of a translator's vocabulary.
  int length;
  Index batch_tokens;
  float learning_rate;
  Index warmup;
  bool is_student = false;  // It has an SSRU, and Marian's form, so that Firefox can run it.

  bool translates() const { return encoder_layers > 0; }
};

// The preset that the options name, or else one for a corpus of `size` pairs or tokens, with their changes to
// its shape.
Preset preset_for(const Options& options, Index size);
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

// There is no preset when a model is fine-tuned. `labels` are those of one epoch.
Recipe make_recipe(const Options& options, const std::optional<Preset>& preset, int max_length, Index labels);

}  // namespace tolka::train
