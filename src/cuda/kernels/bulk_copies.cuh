// Hopper's copy engine, which moves boxes of a matrix to and from shared memory, and the barriers that it
// signals.
#pragma once

#include "cuda/kernels/tensor_cores.cuh"

// In shared memory. A phase ends when enough arrivals have come, and all the bytes that they announced.
struct Barrier {
  unsigned address;

  __device__ void start(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }
  __device__ void announce(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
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
    asm volatile(
        "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra "
        "again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

// Waits until the barriers that any block of the cluster has started may be used.
__device__ inline void share_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;" ::
                   : "memory");
}

// What lies beyond the matrix arrives as zeros.
__device__ inline void load_box(const BoxedMatrix& matrix, int row, int column, unsigned target,
                                Barrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
      "[%4];" ::"r"(target),
      "l"(&matrix), "r"(column), "r"(row), "r"(barrier.address)
      : "memory");
}

// To the same place in both blocks of a pair.
__device__ inline void load_box_for_both(const BoxedMatrix& matrix, int row, int column, unsigned target,
                                         Barrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(target),
      "l"(&matrix), "r"(column), "r"(row), "r"(barrier.address), "h"(static_cast<unsigned short>(3))
      : "memory");
}

// For a whole warp, which has just written the box.
__device__ inline void store_box(const BoxedMatrix& matrix, int row, int column, unsigned source) {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  if (threadIdx.x % kWarp != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; "
      "cp.async.bulk.commit_group;" ::"l"(&matrix),
      "r"(column), "r"(row), "r"(source)
      : "memory");
}

// Waits until all but the warp's last kLater boxes have left shared memory.
template <int kLater>
__device__ inline void finish_stores() {
  if (threadIdx.x % kWarp == 0) asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kLater) : "memory");
  __syncwarp();
}
