#pragma once

#include <memory>

#include "ops/backend.h"

namespace tolka::cpu {

// `weight_type` is float32 or int8. With 0 threads, the back end takes the usable cores.
std::unique_ptr<ops::Backend> open_backend(DType weight_type, int threads);

}  // namespace tolka::cpu
