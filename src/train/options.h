#pragma once

#include <optional>

#include "corpus/documents.h"
#include "corpus/pair_reader.h"
#include "train/optimizer.h"

namespace tolka::train {

enum class OptimizerKind { kAdamW, kMuon };

// What the user asks for. What is not set is left to the recipe.
struct Options {
  Path folder;
  std::string preset;
  std::string from_model;
  std::optional<int> lora_rank;

  // For a translator, or for Whisper with sound files as the sources.
  corpus::ParallelFiles pairs;
  corpus::ParallelFiles valid_pairs;
  std::string from;
  std::string to;
  std::string prompt;  // Of a language model that learns to translate.
  std::string vocabulary;
  std::optional<int> vocabulary_size;
  std::optional<float> alignment_weight;

  // For a language model.
  corpus::DocumentFiles text;
  corpus::DocumentFiles valid_text;
  std::vector<std::string> shards;
  std::vector<std::string> valid_shards;
  std::string hellaswag;
  std::string tokenizer;
  std::string chats;
  std::string valid_chats;

  // In place of the preset's.
  std::optional<int> width;
  std::optional<int> hidden_width;
  std::optional<int> heads;
  std::optional<int> encoder_layers;
  std::optional<int> decoder_layers;

  std::optional<OptimizerKind> optimizer;
  std::optional<Index> steps;
  std::optional<Index> batch_tokens;
  std::optional<Index> pass_tokens;
  std::optional<int> max_length;
  std::optional<float> learning_rate;
  std::optional<Schedule> schedule;
  std::optional<Index> warmup;
  std::optional<float> final_fraction;
  std::optional<float> weight_decay;
  std::optional<float> clip;
  std::optional<float> dropout;
  std::optional<float> label_smoothing;
  std::optional<float> average_rate;
  std::optional<float> outlier_limit;
  std::optional<int> rounding_bits;
  bool recompute = false;
  Index seed = 1;

  std::optional<Index> valid_every;
  std::string metric;  // loss, wer, or one that an Evaluator takes.
  Index patience = 10;
  std::optional<Index> save_every;
  std::optional<Index> log_every;
  int threads = 0;

  bool translates() const { return !(pairs.source + pairs.target + pairs.tsv).empty(); }
  bool has_valid_pairs() const {
    return !(valid_pairs.source + valid_pairs.target + valid_pairs.tsv).empty();
  }
};

// Throws an OptionError for values out of range and for flags that do not go together.
void check_options(const Options& options);

}  // namespace tolka::train
