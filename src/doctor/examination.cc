#include <algorithm>

#include "core/error.h"
#include "cuda/runtime/blas_search.h"
#include "cuda/runtime/compiler_search.h"
#include "doctor/report.h"

namespace tolka::doctor {
namespace {

constexpr const char* kVariables[] = {"TOLKA_CUDA_PATH", "TOLKA_CUDA_TIER", "TOLKA_CUBLASLT",
                                      "TOLKA_CPU_ISA",   "TOLKA_CACHE",     "CUDA_VISIBLE_DEVICES",
                                      "LD_LIBRARY_PATH", "CUDA_HOME",       "CUDA_PATH",
                                      "CONDA_PREFIX",    "VIRTUAL_ENV"};

GpuReport examine_gpu(const cuda::Host& host, const cuda::Driver& driver, int number,
                      const cuda::Settings& settings) {
  GpuReport gpu;
  gpu.number = number;
  try {
    gpu.card = cuda::Card::describe(driver, number);
    const cuda::Owned<cuda::Context> context = gpu.card.enter(driver);
    cuda::CompilerSearch search = cuda::find_compiler(host, driver, gpu.card.capability, settings);
    gpu.libraries = {std::move(search.candidates),
                     cuda::find_blas(host, {driver.version, gpu.card.capability}, settings).candidates};
    if (search.toolchain) gpu.target = search.toolchain->target();
  } catch (const Error& error) {
    gpu.failure = error.what();
  }
  return gpu;
}

Libraries list_idle_libraries(const cuda::Host& host) {
  const std::vector<cuda::Place> places = cuda::library_places(host);
  Libraries libraries{cuda::find_files(places, cuda::Compiler::file_names()),
                      cuda::find_files(places, cuda::blas_file_names())};
  for (std::vector<cuda::Candidate>* candidates : {&libraries.nvrtc, &libraries.blas}) {
    for (cuda::Candidate& candidate : *candidates) candidate.reason = "there is no GPU to use it on";
  }
  for (cuda::Candidate& candidate : libraries.nvrtc) {
    try {
      candidate.release = cuda::Compiler(candidate.path).release();
    } catch (const Error& error) {
      candidate.reason = error.what();
    }
  }
  return libraries;
}

}  // namespace

const cuda::Candidate* chosen_of(const std::vector<cuda::Candidate>& candidates) {
  const auto found = std::find_if(candidates.begin(), candidates.end(),
                                  [](const cuda::Candidate& candidate) { return candidate.chosen; });
  return found == candidates.end() ? nullptr : &*found;
}

std::vector<std::string> Report::working_devices() const {
  std::vector<std::string> devices;
  for (const SelfTest& test : self_tests) {
    const auto fails_there = [&](const SelfTest& other) {
      return other.gpu == test.gpu && !other.failure.empty();
    };
    if (std::none_of(self_tests.begin(), self_tests.end(), fails_there)) devices.push_back(test.device());
  }
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  return devices;
}

Report examine(const cuda::Host& host) {
  Report report;
  report.version = TOLKA_VERSION;
  report.system = System::of(host);
  for (const char* name : kVariables) {
    // An empty CUDA_VISIBLE_DEVICES hides every GPU.
    if (std::getenv(name) != nullptr) report.variables.emplace_back(name, environment(name));
  }
  try {
    report.processor = cpu::describe_processor();
  } catch (const Error& error) {
    report.bad_variables.push_back({"TOLKA_CPU_ISA", error.what()});
  }
  try {
    report.settings = cuda::Settings::from_environment();
  } catch (const Error& error) {
    report.bad_variables.push_back({"TOLKA_CUDA_TIER TOLKA_CUBLASLT", error.what()});
  }

  report.driver = cuda::find_driver(host);
  if (const std::optional<cuda::Driver>& driver = report.driver.driver) {
    int count = 0;
    driver->device_count(&count);
    for (int number = 0; number < count; ++number)
      report.gpus.push_back(examine_gpu(host, *driver, number, report.settings));
    report.kernel_cache = cuda::kernel_cache().writable_folder();
  }
  if (report.gpus.empty()) report.idle_libraries = list_idle_libraries(host);
  report.nvccs = find_nvccs(host);
  if (!report.nvccs.empty()) report.host_compiler = host_compiler();
  return report;
}

std::vector<DType> types_of(const GpuReport& gpu) {
  std::vector<DType> types{DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kInt8};
  if (gpu.target.value().has_float8(chosen_of(gpu.libraries.nvrtc)->release)) types.push_back(DType::kFloat8);
  return types;
}

void add_self_tests(Report& report, const std::function<void(const std::string&)>& announce) {
  const auto test = [&](std::optional<int> gpu, DType type) {
    announce(fmt::format("testing {} in {}", gpu ? fmt::format("GPU {}", *gpu) : "the CPU", name_of(type)));
    report.self_tests.push_back(run_self_test(gpu, type));
  };
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.target) continue;
    for (const DType type : types_of(gpu)) test(gpu.number, type);
  }
  for (const DType type : kCpuTypes) test(std::nullopt, type);
}

}  // namespace tolka::doctor
