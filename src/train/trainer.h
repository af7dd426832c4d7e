#pragma once

#include "train/host.h"
#include "train/options.h"
#include "train/process_group.h"
#include "train/summary.h"

namespace tolka::train {

// Trains into the options' folder, going on from its checkpoint if it has one. `group` may be null.
Summary train(const Options& given, Host& host, const ProcessGroup* group);

}  // namespace tolka::train
