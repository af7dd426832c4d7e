// All the settings of a run. Each program that trains makes one from its own flags.
#pragma once

#include "decode/limits.h"
#include "train/forward_backward.h"
#include "train/optimizer.h"

namespace tolka::train {

// When the weights are put to some test. Each also comes at the end of the run.
struct Evaluation {
  Amount every;
  bool at_start = false;
};

// One of the first evaluation's scores, whose best is kept track of.
struct Criterion {
  std::string name;
  std::string data;  // A fingerprint. When it changes, the best score no longer counts.
  bool lower_is_better = false;
  double margin = 0;           // By which a score must beat the best.
  bool waits_at_zero = false;  // While the best is 0, any score beats it.
};

enum class Stalling { kOfFirst, kOfAny, kOfAll };

struct TrainingPlan {
  // Whether it averages and rounds follows from the optimizer's settings.
  ForwardBackward::Options forward_backward;
  OptimizerSettings optimizer;
  std::function<std::unique_ptr<corpus::Batches>(corpus::Position start)> batches;
  Index examples_ahead = 0;  // See corpus::prefetch().

  int max_length = 0;                // Of an example.
  std::optional<Index> pass_tokens;  // By default the checkpoint's, or else what fits.
  std::optional<Index> most_pass_tokens;

  std::vector<Amount> limits;        // The run ends at the first of them, or with its data.
  std::optional<Amount> save_every;  // By default ten minutes' worth.
  std::vector<Evaluation> evaluations;
  decode::BatchLimits evaluation_limits;
  std::vector<Criterion> criteria;
  Index patience = 0;  // If not 0, the run ends when criteria have stalled this many times in a row.
  Stalling stalling = Stalling::kOfFirst;
};

}  // namespace tolka::train
