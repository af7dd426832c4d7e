#pragma once

#include "compat/marian/settings.h"
#include "train/plan.h"

namespace tolka::compat::marian {

// All but the batches, the evaluations and what depends on the model.
train::TrainingPlan plan_of(const Settings& settings);

}  // namespace tolka::compat::marian
