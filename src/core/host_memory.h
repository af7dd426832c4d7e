#pragma once

#include "core/tensor.h"

namespace tolka {

// Zeroed memory, aligned to a cache line. A large piece takes physical memory only as it is touched.
Memory allocate_host(Index bytes);

// What this process can still take: the least that the machine, its control group and its limits allow.
Index available_host_bytes();

}  // namespace tolka
