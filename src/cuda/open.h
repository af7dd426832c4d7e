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

struct Types {
  Types(DType weights, DType beside_int8 = DType::kFloat16)  // NOLINT(google-explicit-constructor)
      : weights(weights), beside_int8(beside_int8) {}

  DType activations() const { return weights == DType::kInt8 ? beside_int8 : weights; }
  std::string name() const {
    return weights == DType::kInt8 ? std::string("int8 with ") + name_of(beside_int8) : name_of(weights);
  }

  DType weights;
  DType beside_int8;  // float16 or bfloat16.
};

// 0 if there is no working driver.
int count_gpus();
// Counts in a child process, since CUDA does not survive fork().
int count_gpus_apart();
// Throws an Error, with the reason, if the GPU cannot be used.
std::unique_ptr<ops::Backend> open_backend(int gpu, const Types& types);

}  // namespace tolka::cuda
