// The shapes of new models, and the settings that suit a model and a corpus.
#pragma once

#include "train/options.h"

namespace tolka::train {

enum class Form {
  kClassic,  // Marian's for a translator, and else GPT-2's.
  kStudent,  // It has an SSRU, and all else so that Firefox can run it.
  kQwen3,    // RoPE, RMSNorm, QK norm and SwiGLU, with no biases.
};

// How a model learns with one optimizer.
struct Pace {
  float learning_rate = 0;
  Index warmup = 0;
  // Of a new translator:
  Index epochs = 100;
  float weight_decay = 0.05F;
  float dropout = 0.3F;  // On a small corpus.
};

struct Preset {
  const char* name;
  Form form;
  int encoder_layers;  // 0 in a language model.
  int decoder_layers;
  int width;
  int heads;
  int hidden_width;
  int pieces;  // Of a translator's vocabulary.
  int length;
  Index batch_tokens;
  Pace adamw;
  std::optional<Pace> muon = {};  // If it has one of its own, Muon is the default.

  bool translates() const { return encoder_layers > 0; }
};

// The preset that the options name, or else one for a corpus of `size` pairs or tokens, with their changes to
// its shape.
Preset preset_for(const Options& options, Index size);
// All but the sizes of the vocabularies.
model::Config config_of(const Preset& preset, int max_length);

struct Recipe {
  OptimizerSettings optimizer;
  bool uses_muon = false;
  Index batch_tokens = 0;
  int max_length = 0;
  float dropout = 0;
  float label_smoothing = 0;
  Index valid_every = 0;
  Index log_every = 0;
};

// Of one epoch.
struct CorpusSize {
  Index labels = 0;
  Index examples = 0;
};

// There is no preset when a model is fine-tuned.
Recipe make_recipe(const Options& options, const std::optional<Preset>& preset, const model::Config& config,
                   int max_length, CorpusSize size);

}  // namespace tolka::train
