// Ranks over MPI, whose own handler ends the job if a call fails. Its waits keep a core busy, and a rank may
// wait for hours while rank 0 reads or validates; so each long wait here sleeps between looks.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>

#include "parallel/ranks.h"

namespace tolka::parallel {
namespace {

// `look` sets its flag. A sleep adds at most a sixteenth to the wait.
template <typename Look>
void wait_until(const Look& look) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  int done = 0;
  for (look(&done); done == 0; look(&done))
    std::this_thread::sleep_for(
        std::min<Clock::duration>((Clock::now() - start) / 16, std::chrono::microseconds(500)));
}

void wait_for_all() {
  MPI_Request request{};
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  wait_until([&](int* done) { MPI_Test(&request, done, MPI_STATUS_IGNORE); });
}

// It runs once the error has been shown. Not every launcher ends the others by itself.
void abort_unless_finished(int status, void* /*unused*/) {
  int finished = 0;
  MPI_Finalized(&finished);
  if (finished == 0) MPI_Abort(MPI_COMM_WORLD, std::max(status, 1));
}

class MpiRanks : public Ranks {
 public:
  using Ranks::Ranks;

  const char* name() const override { return "MPI"; }

  void send(int to, std::string_view bytes) override {
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD);
  }

  std::string receive(int from) override {
    MPI_Status status{};
    wait_until([&](int* done) { MPI_Iprobe(from, 0, MPI_COMM_WORLD, done, &status); });
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    std::string bytes(size, '\0');
    MPI_Recv(bytes.data(), size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return bytes;
  }

  void reduce_scatter(float* values, Index count) override {
    sums_.resize(count);
    wait_for_all();
    MPI_Reduce_scatter_block(values, sums_.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM,
                             MPI_COMM_WORLD);
    std::copy(sums_.begin(), sums_.end(), values + rank() * count);
  }

  void all_gather(float* values, Index count) override {
    wait_for_all();
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_FLOAT, values, static_cast<int>(count), MPI_FLOAT, MPI_COMM_WORLD);
  }

  void leave() override { MPI_Finalize(); }

 private:
  std::vector<float> sums_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Ranks* tolka_open_mpi(int size) {
  int threading = 0;
  int rank = 0;
  int found = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &found);
  if (found != size || threading < MPI_THREAD_SERIALIZED) {
    MPI_Finalize();
    return nullptr;
  }
  on_exit(abort_unless_finished, nullptr);
  return new MpiRanks(rank, size);
}

}  // namespace tolka::parallel
