#include "cuda/backend.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"
#include "cuda/open.h"
#include "cuda/runtime/blas_search.h"

namespace tolka::cuda {
namespace {

// By NVIDIA's data sheets: dense 16-bit GEMMs with float32 sums. The first name that fits counts.
double peak_flops(const Gpu& gpu, DType type) {
  constexpr std::pair<const char*, double> kTeraflops[] = {
      {"H100 PCIe", 756}, {"H100 NVL", 835}, {"H200 NVL", 835}, {"H100", 989},
      {"H200", 989},      {"A100", 312},     {"L40S", 362},     {"V100", 125},
      {"Tesla T4", 65},   {"RTX 4090", 165}, {"RTX 3090", 71}};
  for (const auto& [name, teraflops] : kTeraflops) {
    if (type != DType::kFloat32 && gpu.card().name.find(name) != std::string::npos) return teraflops * 1e12;
  }
  return 0;
}

std::unique_ptr<Blas> open_blas(const Gpu& gpu, const Settings& settings) {
  const BlasSearch search = find_blas({}, {driver().version, gpu.card().capability}, settings);
  return search.library ? std::make_unique<Blas>(gpu, *search.library) : nullptr;
}

}  // namespace

CudaBackend::CudaBackend(int gpu, const Types& types, const Settings& settings)
    : weight_type_(types.weights),
      gpu_(gpu),
      launcher_(gpu_, settings),
      blas_(open_blas(gpu_, settings)),
      arena_(Index{128} << 20, [this](Index bytes) { return gpu_.allocate(bytes); }),
      counters_(Tensor::over(gpu_.allocate(kSplitCounters * size_of(DType::kInt32)), kSplitCounters, 1,
                             DType::kInt32)),
      events_{gpu_.make_event(), gpu_.make_event()} {
  const DType type = types.activations();
  const Tier tier = launcher_.tier();
  require<NoFloat8>(types.weights != DType::kFloat8 || launcher_.has_float8(),
                    "fp8 needs an Ada GPU (sm_89) or a later one, NVRTC 12.1 and at least the ampere tier, "
                    "but this is sm_{} "
                    "with NVRTC {} in the {} tier; use int8",
                    gpu_.card().capability, release_name(launcher_.release()), name_of(tier));
  const std::string lowered =
      tier < best_tier(gpu_.card().capability) ? fmt::format(", {} tier", name_of(tier)) : "";
  traits_.description = fmt::format("{} (cuda:{}{}{}), {}", gpu_.card().name, gpu, lowered,
                                    blas_ ? "" : ", without cuBLASLt", types.name());
  traits_.activation_type = traits_.kv_cache_type = type;
  traits_.asynchronous = true;
  // A card's memory is a fair measure of how many rows it takes to keep it busy.
  traits_.batch_size = std::clamp<Index>(gpu_.free_bytes() >> 30, 1, 16) * 64;
  traits_.chunk_tokens = 16 * traits_.batch_size;
  traits_.step_tokens = 256;
  traits_.prefill_tokens = std::max<Index>(traits_.chunk_tokens / 4, 512);
  traits_.training_tokens = 65536;
  traits_.chunk_logits = Index{traits_.batch_size} * (400 << 10);
  // With fewer, the GEMMs of a very large vocabulary spend their time on reading its matrix.
  traits_.least_chunk_rows = traits_.batch_size * 43 / 16;
  // So that the tiles of their gradient's GEMM come out even.
  if (tier == Tier::kHopper) traits_.chunk_rows = cluster_count() * FusedTiles::kRows;
  traits_.peak_flops = peak_flops(gpu_, type);
  traits_.trains_in_float8 = types.weights == DType::kFloat8;
  traits_.multiplies_bfloat16 = has_tensor_cores(tier, DType::kBFloat16);
}

CudaBackend::~CudaBackend() {
  driver().stream_wait(gpu_.stream());
}

// Small GEMMs take the same time at any row count near a power of two; large ones pay for each row.
Index CudaBackend::padded_rows(Index rows) const {
  if (rows == 1) return 1;
  Index power = 4;
  while (power < rows) power *= 2;
  return power <= 128 ? power : round_up(rows, std::clamp<Index>(power / 16, 128, 256));
}

// The first run of a body is direct. It loads kernels and grows the arena, so the second can be recorded.
void CudaBackend::run_graph(const GraphKey& key, const std::function<void()>& body) {
  const auto found = graphs_.find(key);
  if (found == graphs_.end()) {
    prepare(body);
    body();
    graphs_[key] = nullptr;
    return;
  }
  if (!found->second) found->second = gpu_.capture(body);
  check(driver().graph_launch(found->second.get(), gpu_.stream()), "launch a graph");
}

void CudaBackend::clear_graphs() {
  driver().stream_wait(gpu_.stream());
  graphs_.clear();
}

void CudaBackend::prepare(const std::function<void()>& body) {
  launcher_.rehearse(body);
}

void CudaBackend::record_event(int event) {
  check(driver().event_record(events_[event].get(), gpu_.stream()), "record an event");
}

void CudaBackend::wait_event(int event) {
  check(driver().event_wait(events_[event].get()), "finish a step");
}

int count_gpus() {
  try {
    return Card::count(driver());
  } catch (const Error&) {
    return 0;
  }
}

int count_gpus_apart() {
  static const int count = [] {
    const pid_t child = fork();
    if (child == 0) _exit(count_gpus());
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  }();
  return count;
}

std::unique_ptr<ops::Backend> open_backend(int gpu, const Types& types) {
  return std::make_unique<CudaBackend>(gpu, types, Settings::from_environment());
}

}  // namespace tolka::cuda
