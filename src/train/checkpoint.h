// A checkpoint is one safetensors file, so one rename replaces it. docs/training.md describes it.
#pragma once

#include <map>

#include "corpus/batches.h"
#include "train/optimizer.h"

namespace tolka::train {

struct RunState {
  Index step = 0;  // Steps done.
  corpus::Position position;
  Index pass_tokens = 0;
  OptimizerState optimizer;
  std::map<std::string, std::string> identity;

  std::string yardstick;  // The metric and the validation set that the next three refer to.
  std::optional<double> best_score;
  Index best_step = 0;
  Index stalls = 0;
};

void write_checkpoint(const Path& file, const RunState& state, const FlatParameters& parameters,
                      const model::Config& config);
RunState read_run_state(const Path& file);
// Without an average in the file, the average starts from the weights.
void read_buffers(const Path& file, FlatParameters& parameters);

}  // namespace tolka::train
