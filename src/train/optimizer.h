#pragma once

#include <deque>

#include "train/flat_parameters.h"

namespace tolka::train {

// How the learning rate falls after its linear warm-up.
enum class Schedule {
  kInverseSqrt,
  kCosine,
  kLinear,
  kConstantThenDecay,  // Over the last fifth of the steps, by 1 - sqrt.
  kConstant,
};

struct OptimizerSettings {
  Index steps = 0;
  float learning_rate = 0;
  Schedule schedule = Schedule::kInverseSqrt;
  Index warmup = 0;
  float final_fraction = 0;  // Of the learning rate, for the schedules that end.
  float beta1 = 0.9F;
  float beta2 = 0.98F;
  float epsilon = 1e-8F;
  float weight_decay = 0;
  float clip = 1;          // The gradient's greatest norm; 0 for none.
  float average_rate = 0;  // The least share that new weights get in the average; 0 for no average.
  float outlier_limit =
      0;  // In deviations above the recent mean, of the loss or the gradient's norm; 0 for none.
};

// Steps count from 0.
double learning_rate_at(const OptimizerSettings& settings, Index step);

// All that the optimizer remembers beside its buffers.
struct OptimizerState {
  Index updates = 0;  // The steps that were not skipped.
  float loss_scale = 1;
  Index steps_at_scale = 0;
  Index failures = 0;  // Steps in a row that were not finite.
  std::deque<double> recent_losses;
  std::deque<double> recent_norms;
};

enum class Outcome { kApplied, kNotFinite, kOutlier };

struct Update {
  Outcome outcome;
  double learning_rate;
  double gradient_norm;  // Before clipping.
};

// The state to start from. Only float16 scales its loss.
OptimizerState first_state(DType activation_type);

// Applies the gradients, or discards them. Throws when training has diverged beyond hope.
Update update(FlatParameters& parameters, const OptimizerSettings& settings, OptimizerState& state,
              Index step, double mean_loss, DType activation_type);

}  // namespace tolka::train
