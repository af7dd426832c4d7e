#include "cpu/backend.h"

#include <algorithm>

#include "core/error.h"
#include "core/host_memory.h"
#include "cpu/instruction_set.h"
#include "cpu/open.h"
#include "cpu/simd/kernels.h"

namespace tolka::cpu {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool kReusesMemory = false;  // The sanitizer cannot see an overrun inside an arena.
#else
constexpr bool kReusesMemory = true;
#endif

constexpr Index kL2Bytes = 512 << 10;

}  // namespace

CpuBackend::CpuBackend(DType weight_type, int threads)
    : weight_type_(weight_type),
      int8_(select_instruction_set()),
      arena_(Index{16} << 20, allocate_host),
      row_buffers_(arena_, threads * kL2Bytes),
      pool_(threads) {
  traits_.description = fmt::format("CPU ({}, {} thread{}), {}", int8_.name, threads, threads == 1 ? "" : "s",
                                    name_of(weight_type));
  // Attention is bound by memory, and float16's rounding is far below int8's. Without instructions for it,
  // conversion is slow and turns values that are not numbers into numbers.
  traits_.kv_cache_type =
      weight_type == DType::kInt8 && simd::target().converts_halves ? DType::kFloat16 : DType::kFloat32;
  traits_.batch_size = std::clamp(16 * threads, 32, 256);
  traits_.chunk_tokens = Index{12} * traits_.batch_size;
  traits_.step_tokens = 128;
  traits_.prefill_tokens = std::max<Index>(192, traits_.batch_size);
}

// The system counts a mapped file's pages as available, but each step reads all the weights.
Index CpuBackend::available_bytes() {
  return std::max<Index>(ReferenceBackend::available_bytes() - mapped_bytes_, 0);
}

Memory CpuBackend::lease(Index bytes) {
  return kReusesMemory ? arena_.lease(bytes) : allocate_host(bytes);
}

Memory CpuBackend::lease_rows(Index rows, Index row_bytes) {
  return kReusesMemory ? row_buffers_.lease(rows, row_bytes) : lease(rows * row_bytes);
}

int default_threads() {
  constexpr int kMaxDefaultThreads = 16;  // A step's loops are too short to share more widely.
  return std::min(usable_cores(), kMaxDefaultThreads);
}

std::unique_ptr<ops::Backend> open_backend(DType weight_type, int threads) {
  return std::make_unique<CpuBackend>(weight_type, threads > 0 ? threads : default_threads());
}

}  // namespace tolka::cpu
