#pragma once

#include "compat/marian/settings.h"
#include "train/plan.h"

namespace tolka::compat::marian {

// All but the batches, the exams and what depends on the model.
train::Plan plan_of(const Settings& settings);

}  // namespace tolka::compat::marian
