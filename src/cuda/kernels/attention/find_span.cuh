#pragma once

#include "cuda/kernels/prelude.cuh"

struct Found {
  int span;   // Negative if there are too few pieces.
  int piece;  // Within the span.
};

// For a whole warp. Span i has pieces_of(i) pieces of work, which are numbered through all spans.
template <typename PiecesOf>
__device__ inline Found find_span(int span_count, int number, const PiecesOf& pieces_of) {
  const int lane = threadIdx.x % kWarp;
  for (int first = 0; first < span_count; first += kWarp) {
    const int own = first + lane < span_count ? pieces_of(first + lane) : 0;
    int end = own;
#pragma unroll
    for (int step = 1; step < kWarp; step *= 2) {
      const int earlier = __shfl_up_sync(kAllLanes, end, step);
      if (lane >= step) end += earlier;
    }
    const int owner = __ffs(__ballot_sync(kAllLanes, number < end)) - 1;
    if (owner >= 0) return {first + owner, number - __shfl_sync(kAllLanes, end - own, owner)};
    number -= __shfl_sync(kAllLanes, end, kWarp - 1);
  }
  return {-1, 0};
}
