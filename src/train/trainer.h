#pragma once

#include "train/host.h"
#include "train/options.h"

namespace tolka::train {

// Of this process's part of the run.
struct Summary {
  Index step = 0;  // Reached.
  Index labels = 0;
  double seconds = 0;    // In steps, without validating and saving.
  bool stopped = false;  // At the host's wish, before the end.
};

// Trains into the options' folder, going on from its checkpoint if it has one.
Summary train(const Options& options, Host& host);

}  // namespace tolka::train
