// A checkpoint is one safetensors file, so one rename replaces it. docs/training.md describes it.
#pragma once

#include <map>

#include "corpus/batches.h"
#include "formats/stored_model.h"
#include "train/optimizer.h"

namespace tolka::train {

// How a run stands by one metric.
struct Standing {
  std::string yardstick;  // The metric and the validation set.
  std::optional<double> best_score;
  Index best_step = 0;
  Index stalls = 0;
};

using Identity = std::map<std::string, std::string>;

struct RunState {
  Index step = 0;  // Steps done.
  Index labels = 0;
  corpus::Position position;
  Index pass_tokens = 0;
  OptimizerState optimizer;
  Identity identity;                    // What a resumed run must find unchanged, under names for people.
  std::vector<Standing> standings{{}};  // Never empty.

  Tally tally() const { return {step, labels, position.epoch}; }
};

// The parameters' shapes, and the numbers of heads.
Identity identity_of(const model::Config& config);
std::string vocabulary_fingerprint(const formats::StoredModel& model);
// Of the parameters' values, whatever their files and types.
std::string weights_fingerprint(const formats::StoredModel& model);
// Throws unless all that both know of is the same. `place` is where the run is, and `other` names a remedy.
void refuse_changes(const Identity& old, const Identity& identity, const std::string& place,
                    const char* other);

void write_checkpoint(const Path& file, const RunState& state, const FlatParameters& parameters,
                      const model::Config& config);
RunState read_run_state(const Path& file);
// Without an average in the file, the average starts from the weights. Rounding errors start from 0.
void read_buffers(const Path& file, FlatParameters& parameters);

}  // namespace tolka::train
