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

// `type` is float32, float16 or bfloat16. Throws an Error, with the reason, if the GPU cannot be used.
std::unique_ptr<ops::Backend> open_backend(int gpu, DType type);

}  // namespace tolka::cuda
