// The flags of llm.c's train_gpt2cu.
#pragma once

#include <optional>

#include "console/training_device.h"
#include "train/optimizer.h"

namespace tolka::compat::llmc {

struct Flags {
  std::string train_pattern;
  std::string valid_pattern;
  std::string model;  // A checkpoint or a descriptor.
  Path folder;        // It may be empty.
  bool resumes = false;
  Index save_every = 0;
  Index kept_checkpoints = 0;
  Index major_every = 0;

  Index sequences = 0;
  int length = 0;
  Index step_tokens = 0;               // A multiple of sequences * length.
  std::optional<Index> steps;          // By default one epoch.
  train::OptimizerSettings optimizer;  // But for its steps.
  bool recompute = false;
  bool overfits = false;

  Index valid_every = 0;
  std::optional<Index> valid_batches;  // By default all.
  bool hellaswag = false;
  Index sample_every = 0;
  int sample_length = 0;

  LoadOptions load;
  cli::Spreading spreading;
  std::string table;   // Of the settings, as llm.c prints them.
  std::string notice;  // Of the flags that have no effect, if any is given.
};

// Throws an OptionError for wrong usage. For --help it prints that and returns nothing.
std::optional<Flags> parse_flags(const std::vector<std::string>& arguments);

// The network that "d12", "gpt2:d12" or "gpt3:c768" stands for.
model::Config config_of_descriptor(const std::string& descriptor);

}  // namespace tolka::compat::llmc
