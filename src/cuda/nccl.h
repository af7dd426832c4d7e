// NCCL's collectives. Like the rest of CUDA, the library is opened at run time.
#pragma once

#include <array>
#include <memory>

#include "ops/backend.h"
#include "ops/training/collectives.h"

namespace tolka::cuda {

// One rank makes it, and all connect with it.
using NcclId = std::array<char, 128>;

bool has_nccl();
NcclId new_nccl_id();

// Waits for all ranks. `backend` is a GPU's, and must outlive the result.
std::unique_ptr<ops::Collectives> nccl_collectives(ops::Backend& backend, const NcclId& id, int rank,
                                                   int size);

}  // namespace tolka::cuda
