// Stands in for the driver, NVRTC or cuBLASLt, as far as choosing among them goes. Each copy reads what it is
// from lines of "key numbers..." in a file beside it. A "kernel" is the words "release kind architecture".

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::vector<int> values_of(const std::string& key) {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&values_of), &info);
  std::ifstream lines(std::string(info.dli_fname) + ".fake");
  std::vector<int> values;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string first;
    words >> first;
    for (int value = 0; first == key && words >> value;) values.push_back(value);
  }
  return values;
}

int value_of(const std::string& key) {
  const std::vector<int> values = values_of(key);
  return values.empty() ? 0 : values.back();
}

template <typename T, typename Value>
int give(T* target, const Value& value) {
  *target = static_cast<T>(value);
  return 0;
}

int give_text(char* target, const std::string& text) {
  std::memcpy(target, text.c_str(), text.size() + 1);
  return 0;
}

int current_capability = 0;
constexpr const char* kLog =
    "nvrtc: error: failed to open libnvrtc-builtins.so\nMake sure that it is installed.";

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
// clang-format off
extern "C" {

int cuInit(unsigned /*flags*/) { return value_of("status"); }
int cuDriverGetVersion(int* release) { return value_of("status") == 34 ? 34 : give(release, value_of("release")); }
int cuGetErrorString(int /*status*/, const char** text) { return give(text, "simulated"); }
int cuDeviceGetCount(int* count) { return give(count, values_of("gpus").size()); }
int cuDeviceGet(int* device, int number) { return give(device, values_of("gpus").at(number)); }
int cuDeviceGetName(char* name, int /*size*/, int device) { return give_text(name, "GPU-" + std::to_string(device)); }
int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) { return give(bytes, size_t{8} << 30); }
int cuDeviceGetAttribute(int* value, int which, int device) { return give(value, which == 75 ? device / 10 : device % 10); }
int cuDevicePrimaryCtxRetain(void** context, int device) {
  current_capability = device;
  *context = &current_capability;
  return value_of("context_status");
}

// By NVIDIA's rules of compatibility.
int cuModuleLoadData(void** /*module*/, const char* image) {
  int release = 0;
  std::string kind;
  int architecture = 0;
  std::istringstream(image) >> release >> kind >> architecture;
  const std::vector<int> refused = values_of("refused");
  if (architecture > current_capability) return 209;
  if (kind == "compute") return release > value_of("release") ? 222 : value_of("jit_status");
  if (release / 1000 > value_of("release") / 1000 || std::count(refused.begin(), refused.end(), architecture) > 0) return 200;
  return architecture == current_capability || (architecture / 10 == current_capability / 10 && architecture != 87) ? 0 : 209;
}

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuDevicePrimaryCtxRelease) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuModuleUnload) SUCCEEDS(cublasLtDestroy)
#define FAILS(name) int name() { return 801; }
FAILS(cuMemGetInfo_v2) FAILS(cuMemAlloc_v2) FAILS(cuMemFree_v2) FAILS(cuMemHostAlloc) FAILS(cuMemFreeHost)
FAILS(cuMemsetD8Async) FAILS(cuMemcpyHtoDAsync_v2) FAILS(cuMemcpyDtoHAsync_v2) FAILS(cuStreamCreate)
FAILS(cuStreamDestroy_v2) FAILS(cuStreamSynchronize) FAILS(cuEventCreate) FAILS(cuEventDestroy_v2) FAILS(cuEventRecord)
FAILS(cuEventSynchronize) FAILS(cuModuleGetFunction) FAILS(cuFuncSetAttribute) FAILS(cuLaunchKernel)
FAILS(cuStreamBeginCapture_v2) FAILS(cuStreamEndCapture) FAILS(cuGraphInstantiate) FAILS(cuGraphDestroy)
FAILS(cuStreamWaitEvent) FAILS(cuGraphLaunch) FAILS(cuGraphExecDestroy)

int nvrtcVersion(int* major, int* minor) { return give(major, value_of("release") / 1000) + give(minor, value_of("release") % 1000 / 10); }
int nvrtcGetNumSupportedArchs(int* count) { return value_of("release") < 11020 ? 1 : give(count, values_of("architectures").size()); }
int nvrtcGetSupportedArchs(int* list) {
  const std::vector<int> known = values_of("architectures");
  std::copy(known.begin(), known.end(), list);
  return 0;
}
int nvrtcCreateProgram(std::string** program) { return give(program, new std::string); }
int nvrtcDestroyProgram(std::string** program) { delete *program; return 0; }
int nvrtcCompileProgram(std::string* program, int /*count*/, const char* const* options) {
  std::string target = std::strchr(options[0], '=') + 1;
  const std::vector<int> known = values_of("architectures");
  const int architecture = std::stoi(target.substr(target.find('_') + 1));
  if (std::count(known.begin(), known.end(), architecture) == 0 || (target.back() == 'a' && value_of("release") < 12000)) return 5;
  target[target.find('_')] = ' ';
  *program = std::to_string(value_of("release")) + " " + target;
  return value_of("status");
}
int nvrtcGetProgramLogSize(std::string* /*program*/, size_t* size) { return give(size, std::strlen(kLog) + 1); }
int nvrtcGetProgramLog(std::string* /*program*/, char* log) { return give_text(log, kLog); }
int nvrtcGetPTXSize(std::string* program, size_t* size) { return give(size, program->size() + 1); }
int nvrtcGetPTX(std::string* program, char* text) { return give_text(text, *program); }
int nvrtcGetCUBINSize(std::string* program, size_t* size) { return value_of("release") < 11010 ? 1 : nvrtcGetPTXSize(program, size); }
int nvrtcGetCUBIN(std::string* program, char* text) { return give_text(text, *program); }

size_t cublasLtGetCudartVersion() { return value_of("release"); }
int cublasLtCreate(void** /*handle*/) { return value_of("status"); }

}
// clang-format on
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
