#include "api/devices.h"

#include <charconv>

#include "core/error.h"
#include "cpu/open.h"
#include "cuda/open.h"
#include "ops/records.h"
#include "text/split.h"

namespace tolka::api {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxBatchSize = 16384;

// The GPU that a device's name asks for, if it names one.
std::optional<int> gpu_number(const std::string& device) {
  if (device == "auto" || device == "cpu") return std::nullopt;
  if (device == "cuda") return 0;
  const std::string prefix = "cuda:";
  int number = -1;
  const char* end = device.data() + device.size();
  const bool parsed =
      device.rfind(prefix, 0) == 0 && std::from_chars(device.data() + prefix.size(), end, number).ptr == end;
  require<OptionError>(parsed && number >= 0,
                       "the device is '{}', but must be auto, cpu, cuda, cuda:N or a list such as cuda:0,1",
                       printable(device));
  return number;
}

bool suits_cpu(DType type) {
  return type == DType::kFloat32 || type == DType::kInt8;
}

}  // namespace

std::vector<std::string> split_devices(const std::string& name) {
  constexpr size_t kMaxDevices = 64;
  std::vector<std::string> devices;
  for (std::string& device : text::split(name, ',', /*keeps_empty=*/true)) {
    if (!devices.empty() && device.find_first_not_of("0123456789") == std::string::npos)
      device.insert(0, "cuda:");
    const bool is_gpu = gpu_number(device).has_value();
    require<OptionError>(device == name || (device != "auto" && device != "cuda"),
                         "the devices are '{}', but a list must number its GPUs, as cuda:0,1 does",
                         printable(name));
    require<OptionError>(devices.empty() || is_gpu == (devices.front() != "cpu"),
                         "the devices are '{}', but must be all GPUs or all CPUs", printable(name));
    require<OptionError>(devices.size() < kMaxDevices, "a list may have {} devices", kMaxDevices);
    devices.push_back(std::move(device));
  }
  return devices;
}

DType type_of(Precision precision, DType automatic) {
  switch (precision) {
    case Precision::kAuto: break;
    case Precision::kFloat32: return DType::kFloat32;
    case Precision::kFloat16: return DType::kFloat16;
    case Precision::kBFloat16: return DType::kBFloat16;
    case Precision::kInt8: return DType::kInt8;
    case Precision::kFp8: return DType::kFloat8;
  }
  return automatic;
}

void check_load_options(const LoadOptions& options) {
  require<OptionError>(options.threads >= 0 && options.threads <= kMaxThreads,
                       "the number of threads is {}, but must be from 0 to {}", options.threads, kMaxThreads);
  require<OptionError>(options.batch_size >= 0 && options.batch_size <= kMaxBatchSize,
                       "the batch size is {}, but must be from 0 to {}", options.batch_size, kMaxBatchSize);
  const size_t members = options.ensemble.size() + 1;
  require<OptionError>(members <= ops::kMaxMembers, "the ensemble has {} models, but may have {}", members,
                       ops::kMaxMembers);
  require<OptionError>(options.weights.empty() || options.weights.size() == members,
                       "there are {} weights for {} models", options.weights.size(), members);
  for (const float weight : options.weights)
    require<OptionError>(weight > 0 && weight <= 1000,
                         "a model's weight is {}, but must be above 0 and at most 1000", weight);
  const bool is_cpu = split_devices(options.device).front() == "cpu";
  const DType type = type_of(options.precision, DType::kInt8);
  require<OptionError>(!is_cpu || suits_cpu(type), "{} is not supported on a CPU; use int8 or float32",
                       name_of(type));
}

Device open_device(const LoadOptions& options, bool prefers_bfloat16, DType cpu_choice) {
  const DType half = prefers_bfloat16 ? DType::kBFloat16 : DType::kFloat16;
  const cuda::Types gpu_type(type_of(options.precision, half), half);
  const DType cpu_type = type_of(options.precision, cpu_choice);
  if (const std::optional<int> number = gpu_number(options.device))
    return {cuda::open_backend(*number, gpu_type), ""};
  std::string remark;
  if (options.device == "auto") {
    try {
      return {cuda::open_backend(0, gpu_type), ""};
    } catch (const Error& error) {
      require(suits_cpu(cpu_type), "{} needs a GPU (on a CPU, use int8 or float32): {}", name_of(cpu_type),
              error.what());
      if (dynamic_cast<const cuda::NoGpu*>(&error) == nullptr) remark = error.what();
    }
  }
  return {cpu::open_backend(cpu_type, options.threads), remark};
}

}  // namespace tolka::api
