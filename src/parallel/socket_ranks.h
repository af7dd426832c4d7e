// Ranks with no MPI: each has one socket, to rank 0. All sums pass through that rank, which suits messages,
// and is slow for the gradients of many ranks.
#pragma once

#include <memory>
#include <vector>

#include "core/files.h"
#include "parallel/ranks.h"

namespace tolka::parallel {

// `sockets` is by rank. Rank 0 has all but its own, and any other only the first.
std::unique_ptr<Ranks> ranks_over(std::vector<Descriptor> sockets, int rank);

// Forks, and returns in each of `count` processes; the caller is rank 0. The process must have no other
// thread, and must not have used CUDA.
std::unique_ptr<Ranks> fork_ranks(int count);

// Both are false if the other end has gone, or the socket's time limit has passed.
bool send_all(int socket, const void* bytes, size_t size);
bool receive_all(int socket, void* bytes, size_t size);

}  // namespace tolka::parallel
