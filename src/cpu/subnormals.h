#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/thread_pool.h"

namespace tolka::cpu {

// Until the end of its scope, this thread takes subnormal numbers for 0. Gradients are full of them, and on
// some processors each costs a hundred cycles.
class WithoutSubnormals {
 public:
#if defined(__x86_64__)
  WithoutSubnormals() {
    _mm_setcsr(saved_ | kFlushInputsAndResults);
  }
  WithoutSubnormals(const WithoutSubnormals&) = delete;
  WithoutSubnormals& operator=(const WithoutSubnormals&) = delete;
  ~WithoutSubnormals() {
    _mm_setcsr(saved_);
  }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

// ThreadPool::run, without subnormals.
template <typename Body>
void run_flushing(ThreadPool& pool, Index count, Index grain, const Body& body) {
  pool.run(count, grain, [&](Index first, Index last, int thread) {
    [[maybe_unused]] const WithoutSubnormals guard;
    body(first, last, thread);
  });
}

}  // namespace tolka::cpu
