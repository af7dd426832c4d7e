#pragma once

#include "compat/marian/settings.h"
#include "tolka/load_options.h"

namespace tolka::compat::marian {

// The device, threads and precision that devices, cpu-threads, fp16 and precision ask for. With no
// cpu-threads and no devices the device is "auto".
LoadOptions device_options(const Settings& settings);

}  // namespace tolka::compat::marian
