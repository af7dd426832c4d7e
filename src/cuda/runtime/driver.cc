#include "cuda/runtime/driver.h"

#include "core/error.h"
#include "cuda/open.h"
#include "cuda/runtime/driver_search.h"

namespace tolka::cuda {

Driver Driver::bind(const Library& library, int version) {
  Driver d{};
  d.version = version;
  // Where a name has a _v2, the bare one is an older ABI that is still exported.
  library.get("cuGetErrorString", d.error_string);
  library.get("cuDeviceGetCount", d.device_count);
  library.get("cuDeviceGet", d.device_get);
  library.get("cuDeviceGetName", d.device_name);
  library.get("cuDeviceTotalMem_v2", d.device_memory);
  library.get("cuDeviceGetAttribute", d.device_attribute);
  library.get("cuDevicePrimaryCtxRetain", d.context_retain);
  if (!library.find("cuDevicePrimaryCtxRelease_v2", d.context_release)) {
    library.get("cuDevicePrimaryCtxRelease", d.context_release);
  }
  library.get("cuCtxSetCurrent", d.context_set);
  library.get("cuMemGetInfo_v2", d.memory_info);
  library.get("cuMemAlloc_v2", d.memory_allocate);
  library.get("cuMemFree_v2", d.memory_free);
  library.get("cuMemHostAlloc", d.host_allocate);
  library.get("cuMemFreeHost", d.host_free);
  library.get("cuMemsetD8Async", d.memory_set);
  library.get("cuMemcpyHtoDAsync_v2", d.copy_to_device);
  library.get("cuMemcpyDtoHAsync_v2", d.copy_to_host);
  if (library.find("cuMemCreate", d.memory_create)) {
    library.get("cuMemAddressReserve", d.addresses_reserve);
    library.get("cuMemAddressFree", d.addresses_free);
    library.get("cuMemGetAllocationGranularity", d.memory_granule);
    library.get("cuMemRelease", d.memory_release);
    library.get("cuMemMap", d.memory_map);
    library.get("cuMemUnmap", d.memory_unmap);
    library.get("cuMemSetAccess", d.memory_set_access);
  }
  library.get("cuStreamCreate", d.stream_create);
  library.get("cuStreamDestroy_v2", d.stream_destroy);
  library.get("cuStreamSynchronize", d.stream_wait);
  library.get("cuStreamWaitEvent", d.stream_follow);
  library.get("cuEventCreate", d.event_create);
  library.get("cuEventDestroy_v2", d.event_destroy);
  library.get("cuEventRecord", d.event_record);
  library.get("cuEventSynchronize", d.event_wait);
  library.get("cuModuleLoadData", d.module_load);
  library.get("cuModuleUnload", d.module_unload);
  library.get("cuModuleGetFunction", d.module_function);
  library.get("cuFuncSetAttribute", d.function_set);
  library.get("cuLaunchKernel", d.launch);
  library.find("cuLaunchKernelEx", d.launch_with_attributes);
  library.find("cuTensorMapEncodeTiled", d.encode_tensor_map);
  library.get("cuStreamBeginCapture_v2", d.capture_begin);
  library.get("cuStreamEndCapture", d.capture_end);
  if (!library.find("cuGraphInstantiateWithFlags", d.graph_instantiate)) {
    library.get("cuGraphInstantiate", d.graph_instantiate_with_log);
  }
  library.get("cuGraphDestroy", d.graph_destroy);
  library.get("cuGraphLaunch", d.graph_launch);
  library.get("cuGraphExecDestroy", d.graph_exec_destroy);
  return d;
}

std::string Driver::describe(Status status) const {
  const char* text = nullptr;
  error_string(status, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error", status);
}

void Driver::check(Status status, const char* action) const {
  if (status == 0) return;
  require(status != kOutOfMemory,
          "not enough GPU memory to {}; free some, lower --batch-size (in training, --pass-tokens), or use "
          "--device cpu",
          action);
  fail("the GPU failed to {}: {}", action, describe(status));
}

const Driver& driver() {
  static const DriverSearch search = find_driver({});
  if (search.driver) return *search.driver;
  const std::string message = search.cause() + "; tolka doctor tells more";
  if (search.fault == DriverFault::kMissing || search.fault == DriverFault::kNoDevice) throw NoGpu(message);
  throw Error(message);
}

}  // namespace tolka::cuda
