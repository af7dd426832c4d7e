#include "compat/marian/device.h"

namespace tolka::compat::marian {

LoadOptions device_options(const Settings& settings) {
  LoadOptions options;
  options.threads = static_cast<int>(settings.integer("cpu-threads", 0, 1024));
  if (options.threads > 0) {
    options.device = "cpu";
  } else if (settings.given("devices")) {
    if (settings.list("devices").size() != 1 || settings.list("devices").front() == "all")
      settings.refuse("devices", "a process uses one GPU; give one number");
    options.device = "cuda:" + std::to_string(settings.integer("devices", 0, 1023));
  }
  // A second type is that of the optimizer, which is always float32.
  const Settings::Words& types = settings.list("precision");
  const std::string type = settings.flag("fp16") ? "float16" : types.empty() ? "" : types.front();
  if (type != "float32" && type != "float16") settings.refuse("precision", "must be float32 or float16");
  options.precision = type == "float16" ? Precision::kFloat16 : Precision::kFloat32;
  return options;
}

}  // namespace tolka::compat::marian
