#include "api/training_device.h"

#include "core/error.h"

namespace tolka::api {

TrainingDevice::TrainingDevice(LoadOptions options) : options_(std::move(options)) {
  check_load_options(options_);
  require<OptionError>(options_.precision != Precision::kInt8,
                       "int8 cannot be trained in; use float32, or on a GPU bfloat16 or float16");
}

Device TrainingDevice::open() {
  Device device = open_device(options_, /*prefers_bfloat16=*/true, DType::kFloat32);
  const ops::BackendTraits& traits = device.backend->traits();
  if (!traits.queued) options_.device = "cpu";
  if (!traits.queued || options_.precision != Precision::kAuto || traits.multiplies_bfloat16) return device;
  options_.precision = Precision::kFloat16;
  return open();
}

}  // namespace tolka::api
