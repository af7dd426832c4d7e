#include "cuda/driver.h"

#include "core/error.h"
#include "cuda/library.h"
#include "cuda/open.h"

namespace tolka::cuda {
namespace {

// A driver that fails to start may fail to give its error's text too.
void check_start(Status status) {
  switch (status) {
    case 0: return;
    case 34:
      fail<NoGpu>(
          "libcuda.so.1 is the CUDA toolkit's stub, not a driver; take its folder off the library path");
    case 100: fail<NoGpu>("the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    case 803: fail("the NVIDIA driver's library and kernel module are of different releases; reboot");
    default: fail("the NVIDIA driver does not start (error {}); check nvidia-smi", status);
  }
}

Driver open_driver() {
  std::string reason;
  const std::optional<Library> library = Library::open("libcuda.so.1", &reason);
  require<NoGpu>(library.has_value(),
                 "no NVIDIA driver was found ({}); install one, or start the container with GPU access",
                 reason);
  Driver d{};
  Status (*initialize)(unsigned) = nullptr;
  Status (*get_version)(int*) = nullptr;
  library->get("cuInit", initialize);
  library->get("cuDriverGetVersion", get_version);
  check_start(initialize(0));
  check_start(get_version(&d.version));

  // Where a name has a _v2, the bare one is an older ABI that is still exported.
  library->get("cuGetErrorString", d.error_string);
  library->get("cuDeviceGetCount", d.device_count);
  library->get("cuDeviceGet", d.device_get);
  library->get("cuDeviceGetName", d.device_name);
  library->get("cuDeviceGetAttribute", d.device_attribute);
  library->get("cuDevicePrimaryCtxRetain", d.context_retain);
  if (!library->find("cuDevicePrimaryCtxRelease_v2", d.context_release)) {
    library->get("cuDevicePrimaryCtxRelease", d.context_release);
  }
  library->get("cuCtxSetCurrent", d.context_set);
  library->get("cuMemGetInfo_v2", d.memory_info);
  library->get("cuMemAlloc_v2", d.memory_allocate);
  library->get("cuMemFree_v2", d.memory_free);
  library->get("cuMemHostAlloc", d.host_allocate);
  library->get("cuMemFreeHost", d.host_free);
  library->get("cuMemsetD8Async", d.memory_set);
  library->get("cuMemcpyHtoDAsync_v2", d.copy_to_device);
  library->get("cuMemcpyDtoHAsync_v2", d.copy_to_host);
  library->get("cuStreamCreate", d.stream_create);
  library->get("cuStreamDestroy_v2", d.stream_destroy);
  library->get("cuStreamSynchronize", d.stream_wait);
  library->get("cuEventCreate", d.event_create);
  library->get("cuEventDestroy_v2", d.event_destroy);
  library->get("cuEventRecord", d.event_record);
  library->get("cuEventSynchronize", d.event_wait);
  library->get("cuModuleLoadData", d.module_load);
  library->get("cuModuleUnload", d.module_unload);
  library->get("cuModuleGetFunction", d.module_function);
  library->get("cuLaunchKernel", d.launch);
  library->find("cuLaunchKernelEx", d.launch_with_attributes);
  library->get("cuStreamBeginCapture_v2", d.capture_begin);
  library->get("cuStreamEndCapture", d.capture_end);
  if (!library->find("cuGraphInstantiateWithFlags", d.graph_instantiate)) {
    library->get("cuGraphInstantiate", d.graph_instantiate_with_log);
  }
  library->get("cuGraphDestroy", d.graph_destroy);
  library->get("cuGraphLaunch", d.graph_launch);
  library->get("cuGraphExecDestroy", d.graph_exec_destroy);
  return d;
}

}  // namespace

const Driver& driver() {
  static const Driver instance = open_driver();
  return instance;
}

void check(Status status, const char* action) {
  if (status == 0) return;
  require(status != kOutOfMemory,
          "not enough GPU memory to {}; free some, lower --batch-size (in training, --pass-tokens), or use "
          "--device cpu",
          action);
  const char* text = nullptr;
  driver().error_string(status, &text);
  fail("the GPU failed to {}: {} (CUDA error {})", action, text != nullptr ? text : "unknown error", status);
}

}  // namespace tolka::cuda
