#include "compat/marian/device.h"

#include <fmt/ranges.h>

#include <numeric>

#include "cuda/open.h"

namespace tolka::compat::marian {
namespace {

std::vector<Index> gpus_of(const Settings& settings) {
  const Settings::Words& words = settings.list("devices");
  const Index count = settings.integer("num-devices", 0, 64);
  std::vector<Index> gpus;
  if (words == Settings::Words{"all"} || !settings.given("devices")) {
    gpus.resize(count > 0 ? count : std::max(cuda::count_gpus_apart(), 1));
    std::iota(gpus.begin(), gpus.end(), 0);
    return gpus;
  }
  for (size_t i = 0; i < words.size(); ++i) gpus.push_back(settings.integer("devices", 0, 1023, i));
  if (gpus.empty()) settings.refuse("devices", "must name a GPU");
  if (count > 0 && static_cast<size_t>(count) != gpus.size())
    settings.refuse("num-devices", "must be the number of --devices");
  return gpus;
}

}  // namespace

LoadOptions device_options(const Settings& settings) {
  LoadOptions options;
  options.threads = static_cast<int>(settings.integer("cpu-threads", 0, 1024));
  if (options.threads > 0) {
    options.device = "cpu";
  } else if (settings.given("devices") || !settings.is_default("num-devices")) {
    options.device = fmt::format("cuda:{}", fmt::join(gpus_of(settings), ","));
  }
  // A second type is that of the optimizer, which is always float32.
  const Settings::Words& types = settings.list("precision");
  const std::string type = settings.flag("fp16") ? "float16" : types.empty() ? "" : types.front();
  if (type != "float32" && type != "float16") settings.refuse("precision", "must be float32 or float16");
  options.precision = type == "float16" ? Precision::kFloat16 : Precision::kFloat32;
  return options;
}

LoadOptions usable_device_options(const Settings& settings, Log& log) {
  LoadOptions options = device_options(settings);
  if (options.precision == Precision::kFloat16 &&
      (options.device == "cpu" || (options.device == "auto" && cuda::count_gpus_apart() == 0))) {
    log.warn("[tolka] float16 needs a GPU, so the CPU computes in float32");
    options.precision = Precision::kFloat32;
  }
  return options;
}

}  // namespace tolka::compat::marian
