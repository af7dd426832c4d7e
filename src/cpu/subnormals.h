#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <cstdint>

#include "core/thread_pool.h"

namespace tolka::cpu {

// Until the end of its scope, this thread takes subnormal numbers for 0. Gradients are full of them, and on
// some processors each costs a hundred cycles.
class WithoutSubnormals {
 public:
  WithoutSubnormals() { set_mode(saved_ | kFlushInputsAndResults); }
  WithoutSubnormals(const WithoutSubnormals&) = delete;
  WithoutSubnormals& operator=(const WithoutSubnormals&) = delete;
  ~WithoutSubnormals() { set_mode(saved_); }

 private:
  // clang-format off
#if defined(__x86_64__)
  static constexpr uint64_t kFlushInputsAndResults = 0x8040;
  static uint64_t mode() { return _mm_getcsr(); }
  static void set_mode(uint64_t value) { _mm_setcsr(value); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushInputsAndResults = 1 << 24;
  static uint64_t mode() {
    uint64_t value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void set_mode(uint64_t value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#else
  static constexpr uint64_t kFlushInputsAndResults = 0;
  static uint64_t mode() { return 0; }
  static void set_mode(uint64_t /*value*/) {}
#endif
  // clang-format on

  uint64_t saved_ = mode();
};

// ThreadPool::run, without subnormals.
template <typename Body>
void run_flushing(ThreadPool& pool, Index count, Index grain, const Body& body) {
  pool.run(count, grain, [&](Index first, Index last, int thread) {
    const WithoutSubnormals guard;
    body(first, last, thread);
  });
}

}  // namespace tolka::cpu
