// Barriers between warps that fetch and warps that compute. They need the Ampere tier and NVRTC 11.1; those
// of bytes and clusters need Hopper.
#pragma once

#include "cuda/kernels/tensor_cores.cuh"

#if TIER >= 90
#define WAIT_NAME "try_wait"
#else
#define WAIT_NAME "test_wait"
#endif

// In shared memory. A phase ends when enough arrivals have come, and all the bytes that they announced.
struct Barrier {
  unsigned address;

  __device__ void start(int arrivals) const {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }
  __device__ void announce(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  __device__ void arrive() const {
    asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(address) : "memory");
  }
  // Once all that this thread has given to start_copy() is there.
  __device__ void arrive_after_copies() const {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address) : "memory");
  }
  // At its twin in a block of this cluster.
  __device__ void arrive(int block) const {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, "
        "[twin]; }" ::"r"(address),
        "r"(block)
        : "memory");
  }
  // For the end of the latest phase of this parity. A new barrier counts as having ended an odd one.
  __device__ void wait(int parity) const {
    asm volatile("{ .reg .pred ended; again: mbarrier." WAIT_NAME
                 ".parity.shared.b64 ended, [%0], %1; @!ended bra again; }" ::"r"(address),
                 "r"(parity)
                 : "memory");
  }
};
