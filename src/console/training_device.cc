#include "console/training_device.h"

#include <set>
#include <thread>

#include "cpu/open.h"
#include "cuda/nccl.h"
#include "cuda/open.h"
#include "parallel/host_collectives.h"
#include "parallel/socket_ranks.h"
#include "train/data_parallel.h"

namespace tolka::cli {
namespace {

enum class Nccl { kOff, kIfPresent, kOn };

Nccl nccl_setting() {
  const std::string setting = environment("TOLKA_NCCL");
  require<OptionError>(setting.empty() || setting == "on" || setting == "off",
                       "TOLKA_NCCL is '{}', but must be on or off", printable(setting));
  return setting.empty() ? Nccl::kIfPresent : (setting == "on" ? Nccl::kOn : Nccl::kOff);
}

std::unique_ptr<ops::Collectives> connect(parallel::Ranks& ranks, ops::Backend& backend, Nccl nccl) {
  const bool is_on_gpu = backend.traits().asynchronous;
  require(is_on_gpu || nccl != Nccl::kOn, "TOLKA_NCCL is on, but NCCL needs a GPU");
  const bool is_able = is_on_gpu && (nccl == Nccl::kOn || (nccl == Nccl::kIfPresent && cuda::has_nccl()));
  const std::vector<int> able = parallel::exchange(ranks, is_able ? 1 : 0);
  if (std::count(able.begin(), able.end(), 0) > 0) return parallel::host_collectives(ranks, backend);
  const cuda::NcclId id =
      parallel::exchange(ranks, ranks.rank() == 0 ? cuda::new_nccl_id() : cuda::NcclId())[0];
  return cuda::nccl_collectives(backend, id, ranks.rank(), ranks.size());
}

}  // namespace

void check_training_device(const LoadOptions& options) {
  api::check_load_options(options);
  const DType type = api::type_of(options.precision, DType::kFloat32);
  require<OptionError>(type != DType::kInt8,
                       "{} cannot be trained in; use float32, or on a GPU bfloat16, float16 or fp8",
                       name_of(type));
}

TrainingDevice::TrainingDevice(LoadOptions options, const Spreading& spreading)
    : options_(std::move(options)) {
  check_training_device(options_);
  const std::vector<std::string> devices = api::split_devices(options_.device);
  const int count = static_cast<int>(devices.size());
  Nccl nccl = nccl_setting();
  if (spreading.launch.size == 1 && count == 1 && nccl != Nccl::kOn) return;

  // NCCL refuses two ranks on one GPU.
  const bool repeats = std::set(devices.begin(), devices.end()).size() < devices.size();
  if (!spreading.allows_nccl || repeats) nccl = Nccl::kOff;
  std::unique_ptr<parallel::Ranks> ranks = spreading.launch.size > 1
                                               ? parallel::join(spreading.launch, spreading.rendezvous)
                                               : parallel::fork_ranks(count);
  parallel::Ranks& own = *ranks;
  group_ = {std::move(ranks), spreading.shards,
            [&own, nccl](ops::Backend& backend) { return connect(own, backend, nccl); }};
  take_own_device(devices);
}

void TrainingDevice::take_own_device(const std::vector<std::string>& devices) {
  const parallel::Launch place = parallel::place_on_host(*group_->ranks);
  if (devices.size() > 1) {
    require<OptionError>(
        static_cast<size_t>(place.size) == devices.size(),
        "{} devices are named, but {} has {} of the ranks; start one process for each device", devices.size(),
        parallel::host_name(), place.size);
    options_.device = devices[place.rank];
  } else if (options_.device == "auto" || options_.device == "cuda") {
    // A launcher may show each rank only its own GPU.
    if (const int gpus = cuda::count_gpus(); gpus > 0)
      options_.device = fmt::format("cuda:{}", place.rank % gpus);
  }
  // Nor need it have bound each rank to its own cores.
  const int share = std::max(static_cast<int>(std::thread::hardware_concurrency()) / place.size, 1);
  if (options_.threads == 0) options_.threads = std::min(share, cpu::default_threads());
}

bool TrainingDevice::run_worker() {
  if (!group_ || group_->leads()) return false;
  try {
    train::run_worker(*group_, [this](bool avoids_float16) {
      return open([](const std::string& /*note*/) {}, avoids_float16);
    });
  } catch (const std::exception& error) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    fail("rank {}, on {}: {}", group_->ranks->rank(), parallel::host_name(),
         lacks_memory ? "not enough memory; lower --pass-tokens" : error.what());
  }
  return true;
}

std::unique_ptr<ops::Backend> TrainingDevice::open(const std::function<void(const std::string&)>& note,
                                                   bool avoids_float16) {
  api::Device device = api::open_device(options_, /*prefers_bfloat16=*/true, DType::kFloat32);
  if (!device.remark.empty()) note("not on the GPU, as " + device.remark);
  const ops::BackendTraits& traits = device.backend->traits();
  if (!traits.asynchronous) options_.device = "cpu";
  if (!traits.asynchronous || options_.precision != Precision::kAuto || traits.multiplies_bfloat16)
    return std::move(device.backend);
  device.backend = nullptr;
  LoadOptions older = options_;
  older.precision = avoids_float16 ? Precision::kFloat32 : Precision::kFloat16;
  return api::open_device(older, /*prefers_bfloat16=*/true, DType::kFloat32).backend;
}

}  // namespace tolka::cli
