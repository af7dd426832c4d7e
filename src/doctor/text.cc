#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "cuda/manifest.h"
#include "doctor/report.h"

namespace tolka::doctor {
namespace {

class Page {
 public:
  template <typename... Args>
  void line(fmt::string_view format, const Args&... args) {
    std::string text = fmt::vformat(format, fmt::make_format_args(args...));
    // Paths and other programs' words must not steer the terminal.
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    text_ += text + "\n";
  }
  void heading(const std::string& title) {
    text_ += "\n";
    line("{}", title);
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void add_candidates(Page& page, const char* name, const std::vector<cuda::Candidate>& candidates) {
  if (candidates.empty()) page.line("  {}: none found", name);
  for (const cuda::Candidate& candidate : candidates) {
    page.line("  {}{}: {} (from {})", name,
              candidate.release > 0 ? " for CUDA " + cuda::release_name(candidate.release) : "",
              candidate.path.string(), candidate.origin);
    page.line("    {}", candidate.chosen ? "chosen" : "not used: " + candidate.reason);
  }
}

void add_libraries(Page& page, const Libraries& libraries) {
  add_candidates(page, "NVRTC", libraries.nvrtc);
  add_candidates(page, "cuBLASLt", libraries.blas);
}

void add_machine(Page& page, const Report& report) {
  const System& system = report.system;
  page.line("Tolka {} on {}{}{}{}", report.version, system.name, system.jetson ? ", on a Jetson" : "",
            system.wsl ? ", under WSL" : "", system.container ? ", in a container" : "");
  for (const auto& [name, value] : report.variables) page.line("  {}={}", name, value);
  if (const std::optional<cpu::Processor>& cpu = report.processor) {
    page.heading(fmt::format("CPU: {}, {}, {} core{}", cpu->name, cpu->architecture, cpu->cores,
                             cpu->cores == 1 ? "" : "s"));
    page.line("  Features: {}", fmt::join(cpu->features, " "));
    page.line("  Kernels: {}", cpu->kernels);
    page.line("  Precisions: {}, {}", name_of(kCpuTypes[0]), name_of(kCpuTypes[1]));
  }
  page.heading("NVIDIA driver");
  if (!system.kernel_module.empty()) page.line("  Kernel module: {}", system.kernel_module);
  add_candidates(page, "libcuda", report.driver.candidates);
  if (!report.kernel_cache.empty())
    page.line("  Compiled kernels are kept in {}", report.kernel_cache.string());
}

void add_hidden_hardware(Page& page, const System& system) {
  if (system.has_gpu || system.lacks_gpu) return;
  if (system.container) {
    page.line("  If the host has an NVIDIA card, start this container with: docker run --gpus all IMAGE");
  } else if (system.wsl) {
    page.line(
        "  If the machine has an NVIDIA card, install its driver in Windows, and run: wsl.exe --update");
  }
}

void add_gpu(Page& page, const GpuReport& gpu) {
  const cuda::Card& card = gpu.card;
  page.heading(fmt::format("GPU {}: {}, sm_{}, {} GiB", gpu.number, card.name, card.capability,
                           ceil_div(card.memory_bytes, Index{1} << 30)));
  if (!gpu.failure.empty()) return page.line("  Not usable: {}", gpu.failure);
  add_libraries(page, gpu.libraries);
  if (!gpu.target) return page.line("  Not usable: no NVRTC suits it");
  const cuda::Target& target = *gpu.target;
  page.line("  Kernels: the {} tier, as {} for {}", name_of(target.tier),
            target.fit == cuda::Target::Fit::kPtx ? "PTX" : "a cubin", target.name());
  page.line("  Large products: {}",
            chosen_of(gpu.libraries.blas) != nullptr ? "cuBLASLt" : "Tolka's own kernels");
  std::vector<std::string> precisions;
  for (const DType type : types_of(gpu))
    precisions.push_back(
        fmt::format("{}{}", name_of(type), has_tensor_cores(target.tier, type) ? " (tensor cores)" : ""));
  page.line("  Precisions: {}", fmt::join(precisions, ", "));
}

void add_nvcc(Page& page, const Report& report, const Nvcc& nvcc) {
  page.line("  nvcc {}: {}{}", nvcc.release > 0 ? cuda::release_name(nvcc.release) : "of no known release",
            nvcc.path.string(), nvcc.first_on_path ? " (first on PATH)" : "");
  const std::string compiler = report.host_compiler.empty() ? "the host compiler" : report.host_compiler;
  std::vector<std::string> findings{nvcc.failure.empty()         ? "accepts " + compiler
                                    : nvcc.refuses_host_compiler ? "refuses " + compiler
                                                                 : "cannot compile"};
  const Suitability suits = suitability_of(nvcc, report);
  if (suits.driver) findings.emplace_back(*suits.driver ? "suits the driver" : "is newer than the driver");
  if (suits.gpus) findings.emplace_back(*suits.gpus ? "knows every GPU" : "does not know every GPU");
  findings.emplace_back(nvcc.libdevice.empty() ? "lacks libdevice" : "has libdevice");
  page.line("    {}", fmt::join(findings, "; "));
}

void add_self_test(Page& page, const SelfTest& test) {
  if (!test.failure.empty())
    return page.line("  {:7} {:9} FAILED: {}", test.device(), name_of(test.type), test.failure);
  const bool tera = test.flops >= 1e12;
  page.line("  {:7} {:9} passed, error {:.0e} {:9.0f} tokens/s {:7.1f} {}FLOP/s", test.device(),
            name_of(test.type), test.error, test.tokens_per_second, test.flops / (tera ? 1e12 : 1e9),
            tera ? 'T' : 'G');
}

void add_problems(Page& page, const std::vector<Problem>& problems, bool affect_tolka) {
  int count = 0;
  for (const Problem& problem : problems) {
    if (problem.affects_tolka != affect_tolka) continue;
    if (count == 0)
      page.heading(affect_tolka ? "Problems" : "Problems for other CUDA software, not for Tolka");
    page.line("  {}. Cause: {}.", ++count, problem.cause);
    page.line("     {}:", problem.remedy);
    page.line("       {}", problem.command);
  }
}

std::string verdict(const std::vector<std::string>& devices) {
  if (devices.empty()) return "Tolka cannot run here.";
  if (devices[0] == "cpu") return "Tolka runs on the CPU.";
  return fmt::format("Tolka runs on {}.{}", fmt::join(devices, ", "),
                     devices[0] == "cuda:0" ? "" : " To use a GPU, give --device " + devices[0] + ".");
}

}  // namespace

std::string as_text(const Report& report) {
  Page page;
  add_machine(page, report);
  for (const GpuReport& gpu : report.gpus) add_gpu(page, gpu);
  if (report.gpus.empty()) {
    page.heading("GPU: none");
    add_hidden_hardware(page, report.system);
    add_libraries(page, report.idle_libraries);
  }
  if (!report.nvccs.empty()) page.heading("Compilers for other CUDA software; Tolka needs none");
  for (const Nvcc& nvcc : report.nvccs) add_nvcc(page, report, nvcc);
  if (!report.self_tests.empty())
    page.heading("Self-test: beam search with a tiny model, and a large linear layer");
  for (const SelfTest& test : report.self_tests) add_self_test(page, test);
  const std::vector<Problem> problems = diagnose(report);
  add_problems(page, problems, true);
  add_problems(page, problems, false);
  if (!report.self_tests.empty()) page.heading(verdict(report.working_devices()));
  return page.text();
}

}  // namespace tolka::doctor
