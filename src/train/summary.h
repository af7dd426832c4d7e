#pragma once

#include "core/dtype.h"

namespace tolka::train {

// Of this process's part of the run.
struct Summary {
  Index step = 0;  // Reached.
  Index labels = 0;
  double seconds = 0;    // In steps, without validating and saving.
  bool stopped = false;  // At the host's wish, before the end.
};

}  // namespace tolka::train
