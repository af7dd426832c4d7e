// Measures how fast the cores can multiply and read, with none of the engine's code. limits.py starts it.

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kRounds = 100'000;

// Calls work(thread), which returns how much it did, on every thread for a while. The best of a few tries
// counts.
double rate_of(int threads, const std::function<double(int)>& work) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int trial = 0; trial < 5; ++trial) {
    std::vector<double> done(threads);
    std::vector<std::thread> workers(threads);
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < threads; ++i) {
      workers[i] = std::thread([&, i] {
        while (Clock::now() - start < std::chrono::milliseconds(100)) done[i] += work(i);
      });
    }
    for (std::thread& worker : workers) worker.join();
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    best = std::max(best, std::accumulate(done.begin(), done.end(), 0.0) / elapsed.count());
  }
  return best;
}

#if defined(__x86_64__)
// Twelve independent chains of `step`, whose register is \r. One step is `operations`.
#define TOLKA_PEAK(step, operations)                                                                     \
  rate_of(threads, [](int) {                                                                             \
    int left = kRounds;                                                                                  \
    asm volatile("vzeroall; 1: .irp r, 0,1,2,3,4,5,6,7,8,9,10,11; " step                                 \
                 "; .endr; dec %0; jnz 1b; vzeroupper"                                                   \
                 : "+r"(left)                                                                            \
                 :                                                                                       \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                   "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                \
    return 12.0 * kRounds * (operations);                                                                \
  })

std::pair<double, double> int8_and_float_peaks(int threads) {
  if (__builtin_cpu_supports("avx512vnni")) {
    return {TOLKA_PEAK("vpdpbusd %%zmm14, %%zmm15, %%zmm\\r", 128),
            TOLKA_PEAK("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\r", 32)};
  }
  if (!__builtin_cpu_supports("avx2")) return {};
  // With sums in 16 bits, which is the least that AVX2 needs.
  return {TOLKA_PEAK("vpmaddubsw %%ymm14, %%ymm15, %%ymm13; vpaddw %%ymm13, %%ymm\\r, %%ymm\\r", 64),
          TOLKA_PEAK("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\r", 16)};
}
#else
std::pair<double, double> int8_and_float_peaks(int /*threads*/) {
  return {};
}
#endif

// Each thread reads its own share again and again, a byte of each cache line, in a few streams.
double bytes_per_second(int threads, size_t bytes) {
  constexpr size_t kLine = 64;
  constexpr size_t kPage = 4096;
  constexpr size_t kStreams = 4;
  const size_t stream = bytes / threads / kStreams / kLine * kLine;
  std::vector<uint8_t> memory;
  memory.reserve(bytes + kPage);
  madvise(memory.data() + kPage - reinterpret_cast<uintptr_t>(memory.data()) % kPage, bytes, MADV_HUGEPAGE);
  memory.assign(bytes, 1);
  return rate_of(threads, [&](int thread) {
    const volatile uint8_t* share = memory.data() + thread * kStreams * stream;
    size_t lines = 0;
    for (size_t i = 0; i < stream; i += kLine) {
      for (size_t j = 0; j < kStreams; ++j) lines += share[j * stream + i];
    }
    return static_cast<double>(lines * kLine);
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: cpu_limits THREADS BYTES\n", stderr);
    return 2;
  }
  const int threads = std::stoi(argv[1]);
  const auto [int8, floats] = int8_and_float_peaks(threads);
  std::printf("%g %g %g\n", int8, floats, bytes_per_second(threads, std::stoull(argv[2])));
  return 0;
}
