#pragma once

#include "train/host.h"
#include "train/options.h"
#include "train/summary.h"

namespace tolka::train {

// Trains into the options' folder, going on from its checkpoint if it has one.
Summary train(const Options& options, Host& host);

}  // namespace tolka::train
