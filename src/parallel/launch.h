#pragma once

#include "parallel/rendezvous.h"

namespace tolka::parallel {

constexpr int kMaxRanks = 4096;

// A process's place among those that a launcher started.
struct Launch {
  int rank = 0;
  int size = 1;
  bool offers_mpi = false;
};

// As mpirun or srun tells it. Without either, or in the shell of `srun --pty`, the process is alone.
Launch launch_of_environment();

// Through MPI if the launcher offers it and this build has it, else by the meeting.
std::unique_ptr<Ranks> join(const Launch& launch, const Rendezvous& rendezvous);

// A rank's place among those on its machine. All ranks call it.
Launch place_on_host(Ranks& ranks);

}  // namespace tolka::parallel
