#pragma once

#include <memory>

#include "ops/backend.h"

namespace tolka::cpu {

// The usable cores, up to as many as can share a step.
int default_threads();

// Whether a float32 back end leaves weights of this type as they are stored.
bool reads_in_place(DType stored);

// `weight_type` is float32 or int8. With 0 threads, the back end takes the default.
std::unique_ptr<ops::Backend> open_backend(DType weight_type, int threads);

}  // namespace tolka::cpu
