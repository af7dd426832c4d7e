#pragma once

#include <cmath>
#include <deque>

#include "train/flat_parameters.h"
#include "train/tally.h"

namespace tolka::train {

// How the learning rate falls after its linear warm-up.
enum class Schedule {
  kInverseSqrt,
  kCosine,
  kLinear,
  kConstantThenDecay,  // Over the last fifth of the steps, by 1 - sqrt.
  kConstant,
  kRamp,  // By the settings' Ramp, in place of their warm-up and number of steps.
};

// Marian's schedule. With u done before a step, the rate rises from `first_rate` by min(1, u / rise), and
// once u passes `start` it is multiplied by sqrt(fall / (u - start + fall)). A count of 0 leaves its part
// out.
struct Ramp {
  float first_rate = 0;
  Amount rise;
  bool cycles = false;  // The rise starts over each time that it is done.
  Amount fall;
  Index start = 0;  // In the unit of `fall`.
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
  // A step is skipped if its loss, or its gradient's norm, is this many deviations above the recent mean. 0
  // for never.
  float loss_limit = 0;
  float norm_limit = 0;
  Ramp ramp = {};
  bool sums_labels =
      false;  // Clipping and Adam get the gradient of the labels' summed loss, not of their mean.
  bool counts_skipped = false;  // Adam's correction goes by all steps, not by those that were applied.
  int rounding_bits = 0;        // If not 0, matrices are rounded to integers of this width after each step.
};

double learning_rate_at(const OptimizerSettings& settings, const Tally& done);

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
  double gradient_norm;  // Of the mean loss, before clipping.
  // Of the loss and the norm, in deviations above the recent mean. Not numbers until enough steps are known.
  double loss_score = NAN;
  double norm_score = NAN;
};

// The state to start from. Only float16 scales its loss.
OptimizerState first_state(DType activation_type);

// Whether the latest steps were not finite, and float16's search for a loss scale does not explain it or has
// yet to let any step through. Such weights are neither judged nor saved.
bool is_diverging(const OptimizerState& state);
[[noreturn]] void fail_as_diverged(const OptimizerState& state, DType activation_type);

// Applies the gradients, which are those of `mean_loss` over `labels`, or discards them. Throws when training
// has diverged beyond hope.
Update update(FlatParameters& parameters, const OptimizerSettings& settings, OptimizerState& state,
              const Tally& done, double mean_loss, Index labels, DType activation_type);

}  // namespace tolka::train
