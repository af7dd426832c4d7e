#pragma once

#include "compat/marian/log.h"
#include "tolka/load_options.h"

namespace tolka::compat::marian {

// The device, threads and precision that devices, cpu-threads, fp16 and precision ask for. With no
// cpu-threads and no devices the device is "auto".
LoadOptions device_options(const Settings& settings);
// The same, but with float32 for float16 on a CPU, which the log then says. Call it before any use of CUDA.
LoadOptions usable_device_options(const Settings& settings, Log& log);

}  // namespace tolka::compat::marian
