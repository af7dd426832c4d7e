// How much memory training takes, and what fits.
#pragma once

#include "formats/stored_model.h"
#include "train/plan.h"

namespace tolka::train {

// The most tokens that one pass should take, for speed and for the memory that is free now.
Index fit_pass_tokens(ops::Backend& backend, const model::Config& config, bool recomputes, int max_length);
// Whether a pass of so many tokens fits only if it keeps less.
bool must_recompute(ops::Backend& backend, const model::Config& config, Index tokens);

// Throws, with what would fit, unless the plan can train the model. `group` may be null.
void require_room(ops::Backend& backend, const formats::StoredModel& model, const TrainingPlan& plan,
                  const ProcessGroup* group);

}  // namespace tolka::train
