#pragma once

#include <array>
#include <map>
#include <optional>

#include "cuda/runtime/gpu.h"
#include "cuda/runtime/library.h"
#include "ops/gemm.h"

namespace tolka::cuda {

// cuBLASLt, release 11 or later. Sums are always in float32, and float32 means no TF32.
class Blas {
 public:
  Blas(const Gpu& gpu, const Library& library);

  // False, with nothing done, if the library has no kernel for the GEMM. The kernel is the one that it
  // suggests for `tuned_rows`. A count other than the GEMM's own needs a left factor that is not
  // transposed. In a batch, each matrix of the GEMM is followed by others of its size.
  bool multiply(const ops::Gemm& gemm, Index tuned_rows, int batch = 1);

 private:
  struct Heuristic {
    std::array<uint64_t, 8> algorithm;
    size_t workspace_bytes;
    int status;
    float waves;
    std::array<int, 4> reserved;
  };
  struct GemmPlan {
    Memory operation;
    Memory weights;
    Memory input;
    Memory output;
    std::optional<Heuristic> choice;
  };

  Memory layout(const Tensor& tensor, int batch = 1) const;
  std::optional<Heuristic> suggestion(const GemmPlan& plan, const Memory& input, const Memory& output) const;
  GemmPlan make_plan(const ops::Gemm& gemm, const void* bias, Index tuned_rows, int batch) const;
  void set_pointers(const GemmPlan& plan, const ops::Gemm& gemm, const void* bias) const;

  const Gpu& gpu_;
  int (*create_operation_)(void**, int, int) = nullptr;
  int (*destroy_operation_)(void*) = nullptr;
  int (*set_operation_)(void*, int, const void*, size_t) = nullptr;
  int (*create_layout_)(void**, int, uint64_t, uint64_t, int64_t) = nullptr;
  int (*set_layout_)(void*, int, const void*, size_t) = nullptr;
  int (*destroy_layout_)(void*) = nullptr;
  int (*find_algorithms_)(void*, void*, void*, void*, void*, void*, void*, int, Heuristic*, int*) = nullptr;
  int (*check_algorithm_)(void*, void*, void*, void*, void*, void*, const void*, Heuristic*) = nullptr;
  int (*multiply_)(void*, void*, const float*, const void*, void*, const void*, void*, const float*,
                   const void*, void*, void*, void*, const void*, void*, size_t, Stream) = nullptr;
  Memory handle_;
  Memory preference_;
  Memory workspace_;
  std::map<std::array<Index, 11>, GemmPlan> plans_;
};

}  // namespace tolka::cuda
