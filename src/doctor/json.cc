#include <nlohmann/json.hpp>

#include "cuda/manifest.h"
#include "doctor/report.h"

namespace tolka::doctor {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json or_null(const std::optional<bool>& value) {
  return value ? Json(*value) : Json();
}

Json release_of(int release) {
  return release > 0 ? Json(cuda::release_name(release)) : Json();
}

template <typename Items, typename Convert>
Json array_of(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json json_of(const std::vector<cuda::Candidate>& candidates) {
  return array_of(candidates, [](const cuda::Candidate& candidate) {
    return Json{{"path", candidate.path.string()},
                {"origin", candidate.origin},
                {"cuda", release_of(candidate.release)},
                {"chosen", candidate.chosen},
                {"reason", or_null(candidate.reason)}};
  });
}

Json json_of_gpu(const GpuReport& gpu) {
  Json kernels;
  if (gpu.target) {
    const cuda::Tier tier = gpu.target->tier;
    kernels = {{"tier", name_of(tier)},
               {"target", gpu.target->name()},
               {"precisions", array_of(types_of(gpu), [tier](DType type) {
                  return Json{{"name", name_of(type)}, {"tensor_cores", has_tensor_cores(tier, type)}};
                })}};
  }
  return {{"number", gpu.number},
          {"name", gpu.card.name},
          {"capability", gpu.card.capability},
          {"memory_bytes", gpu.card.memory_bytes},
          {"failure", or_null(gpu.failure)},
          {"nvrtc", json_of(gpu.libraries.nvrtc)},
          {"cublaslt", json_of(gpu.libraries.blas)},
          {"kernels", kernels}};
}

Json json_of_nvcc(const Nvcc& nvcc, const Report& report) {
  const Suitability suits = suitability_of(nvcc, report);
  return {{"path", nvcc.path.string()},
          {"cuda", release_of(nvcc.release)},
          {"first_on_path", nvcc.first_on_path},
          {"failure", or_null(nvcc.failure)},
          {"refuses_host_compiler", nvcc.refuses_host_compiler},
          {"suits_driver", or_null(suits.driver)},
          {"knows_gpus", or_null(suits.gpus)},
          {"libdevice", or_null(nvcc.libdevice.string())}};
}

Json json_of_test(const SelfTest& test) {
  return {{"device", test.device()},
          {"precision", name_of(test.type)},
          {"failure", or_null(test.failure)},
          {"error", test.error},
          {"tokens_per_second", test.tokens_per_second},
          {"flops", test.flops}};
}

Json json_of_problem(const Problem& problem) {
  return {{"cause", problem.cause},
          {"remedy", problem.remedy},
          {"command", problem.command},
          {"affects_tolka", problem.affects_tolka}};
}

}  // namespace

std::string as_json(const Report& report) {
  const System& system = report.system;
  Json variables = Json::object();
  for (const auto& [name, value] : report.variables) variables[name] = value;
  Json processor;
  if (const std::optional<cpu::Processor>& cpu = report.processor) {
    processor = {{"name", cpu->name},
                 {"architecture", cpu->architecture},
                 {"cores", cpu->cores},
                 {"features", cpu->features},
                 {"kernels", cpu->kernels}};
  }
  const Json json{
      {"version", report.version},
      {"devices", report.working_devices()},
      {"system",
       {{"name", system.name},
        {"container", system.container},
        {"wsl", system.wsl},
        {"jetson", system.jetson}}},
      {"environment", variables},
      {"cpu", processor},
      {"driver",
       {{"kernel_module", or_null(system.kernel_module)}, {"libraries", json_of(report.driver.candidates)}}},
      {"gpus", array_of(report.gpus, json_of_gpu)},
      {"idle_libraries",
       {{"nvrtc", json_of(report.idle_libraries.nvrtc)}, {"cublaslt", json_of(report.idle_libraries.blas)}}},
      {"kernel_cache", or_null(report.kernel_cache.string())},
      {"host_compiler", or_null(report.host_compiler)},
      {"nvcc", array_of(report.nvccs, [&](const Nvcc& nvcc) { return json_of_nvcc(nvcc, report); })},
      {"self_tests", array_of(report.self_tests, json_of_test)},
      {"problems", array_of(diagnose(report), json_of_problem)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tolka::doctor
