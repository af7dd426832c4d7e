#pragma once

#include <memory>

#include "core/files.h"
#include "parallel/ranks.h"

namespace tolka::parallel {

// How processes that were started apart find rank 0.
struct Rendezvous {
  Path folder;  // That all can reach. Rank 0 leaves its address and a password there for a while.
  std::string address = {};  // If not empty, rank 0's own: HOST or HOST:PORT. The folder is then unused.
};

// Connects them over TCP. Throws if some have not come after five minutes.
std::unique_ptr<Ranks> meet(const Rendezvous& rendezvous, int rank, int size);

std::string host_name();

}  // namespace tolka::parallel
