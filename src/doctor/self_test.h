#pragma once

#include <optional>
#include <string>

#include "core/dtype.h"

namespace tolka::doctor {

struct SelfTest {
  std::optional<int> gpu;  // Otherwise the CPU.
  DType type = DType::kFloat32;
  std::string failure;  // Empty if it passed.
  double error = 0;     // The greatest of a token's log-probability, averaged over its sentence.
  double tokens_per_second = 0;
  double flops = 0;  // Of a large linear layer.

  std::string device() const { return gpu ? "cuda:" + std::to_string(*gpu) : "cpu"; }
};

// Translates by beam search with a small model of random weights, checks the scores against the plain
// reference loops, and measures the speed. It does not throw.
SelfTest run_self_test(std::optional<int> gpu, DType type);

}  // namespace tolka::doctor
