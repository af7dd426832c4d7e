// Hopper's copy engine, which moves boxes of a matrix to and from shared memory.
#pragma once

#include "cuda/kernels/barrier.cuh"

// Waits until the barriers that any block of the cluster has started may be used.
__device__ inline void share_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;" ::
                   : "memory");
}

// What lies beyond the matrix arrives as zeros.
__device__ inline void load_box(const TensorMap& matrix, int row, int column, unsigned target,
                                Barrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
      "[%4];" ::"r"(target),
      "l"(&matrix), "r"(column), "r"(row), "r"(barrier.address)
      : "memory");
}

// From a matrix that is described as strips of 16 rows.
__device__ inline void load_strips(const TensorMap& matrix, int strip, int column, unsigned target,
                                   Barrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %3, "
      "%4}], "
      "[%5];" ::"r"(target),
      "l"(&matrix), "r"(column), "r"(0), "r"(strip), "r"(barrier.address)
      : "memory");
}

// To the same place in both blocks of a pair.
__device__ inline void load_box_for_both(const TensorMap& matrix, int row, int column, unsigned target,
                                         Barrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(target),
      "l"(&matrix), "r"(column), "r"(row), "r"(barrier.address), "h"(static_cast<unsigned short>(3))
      : "memory");
}

// For a whole warp, which has just written the box.
__device__ inline void store_box(const TensorMap& matrix, int row, int column, unsigned source) {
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
