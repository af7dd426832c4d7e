#pragma once

#include "api/devices.h"

namespace tolka::api {

// Opens one device as often as training asks for it. Precision::kAuto is float32 on a CPU, and on a GPU
// bfloat16, or float16 if it cannot multiply that.
class TrainingDevice {
 public:
  // Throws an OptionError for options that cannot train.
  explicit TrainingDevice(LoadOptions options);

  Device open();

 private:
  LoadOptions options_;
};

}  // namespace tolka::api
