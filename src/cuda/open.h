#pragma once

#include <memory>

#include "ops/backend.h"
#include "tolka/error.h"

namespace tolka::cuda {

// The machine has no NVIDIA driver, or no GPU: nothing is wrong with it.
class NoGpu : public Error {
 public:
  using Error::Error;
};

// The GPU, or the NVRTC that serves it, is too old for that precision.
class NoFloat8 : public Error {
 public:
  using Error::Error;
};

struct Types {
  Types(DType weights, DType beside_quantized = DType::kFloat16)  // NOLINT(google-explicit-constructor)
      : weights(weights), beside_quantized(beside_quantized) {}

  DType activations() const {
    return ops::weight_format(weights).is_quantized() ? beside_quantized : weights;
  }
  std::string name() const {
    return name_of(weights) +
           (activations() != weights ? std::string(" with ") + name_of(activations()) : "");
  }

  DType weights;
  DType beside_quantized;  // float16 or bfloat16.
};

// 0 if there is no working driver.
int count_gpus();
// Counts in a child process, since CUDA does not survive fork().
int count_gpus_apart();
// Throws an Error, with the reason, if the GPU cannot be used.
std::unique_ptr<ops::Backend> open_backend(int gpu, const Types& types);

}  // namespace tolka::cuda
