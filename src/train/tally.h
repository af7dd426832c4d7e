// How far a run has come, and the measures of its schedules.
#pragma once

#include "core/dtype.h"

namespace tolka::train {

enum class Unit { kSteps, kLabels, kEpochs };

struct Amount {
  Index count = 0;
  Unit unit = Unit::kSteps;
};

// What is done.
struct Tally {
  Index steps = 0;
  Index labels = 0;
  Index epochs = 0;

  Index in(Unit unit) const { return unit == Unit::kSteps ? steps : unit == Unit::kLabels ? labels : epochs; }
  bool reaches(Amount limit) const { return in(limit.unit) >= limit.count; }
  // Whether a multiple of `every` has been reached since `before`. A count of 0 stands for never.
  bool passes(Amount every, const Tally& before) const {
    return every.count > 0 && in(every.unit) / every.count > before.in(every.unit) / every.count;
  }
};

}  // namespace tolka::train
