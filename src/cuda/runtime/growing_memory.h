#pragma once

#include "cuda/runtime/gpu.h"

namespace tolka::cuda {

// Addresses whose memory is mapped later, so that it can grow under recorded graphs. Where the driver cannot
// do that, this is Gpu::allocate().
Memory reserve_addresses(const Gpu& gpu, Index bytes);
// Gives the first `bytes` of those zeroed memory, unless they have some. False if the GPU is full.
bool commit_addresses(const Gpu& gpu, const Memory& memory, Index bytes);

}  // namespace tolka::cuda
