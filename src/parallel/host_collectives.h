#pragma once

#include <memory>

#include "ops/backend.h"
#include "ops/training/collectives.h"
#include "parallel/ranks.h"

namespace tolka::parallel {

// Sums in host memory, on a thread of their own; a GPU's values are copied there and back. From any other
// call until finish(), nothing else may use the ranks.
std::unique_ptr<ops::Collectives> host_collectives(Ranks& ranks, ops::Backend& backend);

}  // namespace tolka::parallel
