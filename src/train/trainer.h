#pragma once

#include "train/host.h"
#include "train/options.h"
#include "train/summary.h"
#include "train/team.h"

namespace tolka::train {

// Trains into the options' folder, going on from its checkpoint if it has one. `team` may be null.
Summary train(const Options& options, Host& host, const Team* team);

}  // namespace tolka::train
