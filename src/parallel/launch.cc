#include "parallel/launch.h"

#include <dlfcn.h>
#include <unistd.h>

#include <charconv>

#include "parallel/message.h"

namespace tolka::parallel {
namespace {

// -1 if it is none.
int number_in(const char* variable) {
  const std::string text = environment(variable);
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// `srun --pty -n 4 bash` tells its shell that it is rank 0 of 4, and the other three shells end at once. A
// command that is typed there inherits that, but has a process group of its own. The tasks of an srun that is
// typed there inherit SLURM_PTY_PORT too, but have no terminal.
bool is_typed_in_slurm_shell() {
  if (environment("SLURM_PTY_PORT").empty() || number_in("SLURM_PROCID") != 0) return false;
  const pid_t task = number_in("SLURM_TASK_PID");
  if (task <= 0) return true;
  if (getpgid(task) == getpgrp()) return false;
  std::error_code error;
  const Path input = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", task), error);
  // A container may hide the task.
  return error ? isatty(STDIN_FILENO) == 1 : input.parent_path() == "/dev/pts";
}

// Null if there is no module, or this machine lacks the MPI that it was built for.
OpenMpi* find_mpi() {
  std::error_code ignored;
  const Path prefix = std::filesystem::canonical("/proc/self/exe", ignored).parent_path().parent_path();
  for (const char* folder : {"lib", "lib64"}) {
    // MPI's own modules look for its symbols.
    if (void* module = dlopen((prefix / folder / "libtolka_mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL))
      return reinterpret_cast<OpenMpi*>(dlsym(module, "tolka_open_mpi"));
  }
  return nullptr;
}

}  // namespace

Launch launch_of_environment() {
  const bool is_typed = is_typed_in_slurm_shell();
  // Slurm sets PMI's variables too. MPICH's mpirun sets this one beside them.
  const bool has_stale_pmi = is_typed && environment("MPI_LOCALNRANKS").empty();
  const Launch known[] = {{number_in("OMPI_COMM_WORLD_RANK"), number_in("OMPI_COMM_WORLD_SIZE"), true},
                          {number_in("PMI_RANK"), has_stale_pmi ? 0 : number_in("PMI_SIZE"), true},
                          {number_in("SLURM_PROCID"), is_typed ? 0 : number_in("SLURM_STEP_NUM_TASKS"),
                           number_in("PMIX_RANK") >= 0}};
  for (const Launch& launch : known) {
    if (launch.size < 1) continue;
    require(launch.rank >= 0 && launch.rank < launch.size && launch.size <= kMaxRanks,
            "the launcher makes this process rank {} of {}, but ranks count from 0, and there may be {}",
            launch.rank, launch.size, kMaxRanks);
    return launch;
  }
  return {};
}

std::unique_ptr<Ranks> join(const Launch& launch, const Rendezvous& rendezvous) {
  if (OpenMpi* open = launch.offers_mpi && environment("TOLKA_MPI") != "off" ? find_mpi() : nullptr) {
    if (std::unique_ptr<Ranks> ranks{open(launch.size)}) return ranks;
  }
  return meet(rendezvous, launch.rank, launch.size);
}

Launch place_on_host(Ranks& ranks) {
  const size_t own = std::hash<std::string>()(host_name());
  const std::vector<size_t> hosts = exchange(ranks, own);
  return {static_cast<int>(std::count(hosts.begin(), hosts.begin() + ranks.rank(), own)),
          static_cast<int>(std::count(hosts.begin(), hosts.end(), own))};
}

}  // namespace tolka::parallel
